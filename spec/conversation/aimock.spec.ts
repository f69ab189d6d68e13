import { LLMock } from '@copilotkit/aimock';
import { cli } from '../support/cli.js';

it('makes a tool round trip with a server that we did not write', async () => {
  const mock = new LLMock({ port: 0, host: '127.0.0.1' });
  mock.on({ hasToolResult: true }, { content: 'It is late in Tokyo.' });
  mock.onMessage('Tokyo', { toolCalls: [{ name: 'local_time', arguments: '{"timezone":"Asia/Tokyo"}' }] });
  await mock.start();
  try {
    expect(await cli(mock.url, ['Time in Tokyo?'])).toEqual({ code: 0, stdout: 'It is late in Tokyo.\n', stderr: '' });
    expect(JSON.stringify(mock.getLastRequest().body)).toContain('+09:00');
  } finally {
    await mock.stop();
  }
});
