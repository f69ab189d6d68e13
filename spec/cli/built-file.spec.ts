import { readFileSync, statSync } from 'node:fs';
import { reply, toolCall } from '../../src/testing/index.js';
import { CLI, cli, folder, itOnNode } from '../support/cli.js';
import { serve } from '../support/server.js';

itOnNode('stays under 360 KB', () => expect(statSync(CLI).size).toBeLessThan(360_000));

itOnNode('unpacks nothing for a plain run', async () => {
  const cwd = folder({ 'copy.cjs': readFileSync(CLI, 'utf8').replaceAll('brotliDecompressSync', 'isMissing') });
  const { url } = await serve([reply(toolCall('local_time', { timezone: 'UTC' })), reply('Late')]);
  const options = { cwd, program: 'copy.cjs', stdin: 'Time?' };
  expect(await cli(url, [], options)).toEqual({ code: 0, stdout: 'Late\n', stderr: '' });
  expect((await cli(url, ['--help'], options)).stderr).toContain('isMissing');
});
