import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { cli, folder, KEY, oneLine } from '../support/cli.js';

const servers = [];
afterEach(() => servers.splice(0).forEach((server) => server.close()));

/** Answers with each of `bodies` in turn, and then repeats the last. A number is a failure with that status. */
async function serveJson(...bodies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const count = requests.push({
      line: `${request.method} ${request.url}`,
      headers: request.headers,
      body: raw && JSON.parse(raw),
    });
    const body = bodies[Math.min(count, bodies.length) - 1];
    const failed = typeof body === 'number';
    response.writeHead(failed ? body : 200, { 'content-type': 'application/json', 'retry-after-ms': '1' });
    response.end(JSON.stringify(failed ? { error: { message: 'Busy' } } : body));
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { requests, url: `http://127.0.0.1:${server.address().port}/gateway` };
}

describe('--count', () => {
  it('counts the request that would be sent, with retries', async () => {
    const { url, requests } = await serveJson(529, { input_tokens: 42 });
    const args = ['-s', 'Be brief', '--thinking', '-a', 'notes.txt', '-o', 'temperature=1', 'Hi'];
    const cwd = folder({ 'notes.txt': 'text' });
    expect(await cli(url, ['--count', ...args], { cwd })).toEqual({ code: 0, stdout: '42\n', stderr: '' });
    const { max_tokens, stream, temperature, ...counted } = JSON.parse(
      (await cli(url, ['--dry-run', ...args], { cwd })).stdout,
    );
    expect(requests[1]).toMatchObject({
      line: 'POST /gateway/v1/messages/count_tokens',
      headers: { 'x-api-key': KEY },
    });
    expect(requests[1].body).toEqual(counted);
  });

  it('shows the cost with --price, and keeps it off stdout', async () => {
    const result = await cli((await serveJson({ input_tokens: 2000 })).url, ['--count', '--price', '5,25', 'Hi']);
    expect(result).toEqual({ code: 0, stdout: '2000\n', stderr: 'The input would cost $0.0100.\n' });
  });

  it.each([
    [{ input_tokens: 42 }, 0, { input_tokens: 42 }],
    [{}, 1, { type: 'error' }],
  ])('with --json and the response %j exits with %i', async (body, code, printed) => {
    const result = await cli((await serveJson(body)).url, ['--count', '--json', 'Hi']);
    expect([result.code, JSON.parse(result.stdout)]).toMatchObject([code, printed]);
  });
});

describe('--models', () => {
  const first = { data: [{ id: 'a', display_name: 'A' }, { id: 'b&c' }], has_more: true, last_id: 'b&c' };
  const second = { data: [{ id: 'd' }], has_more: false };

  it('lists every page, with retries, and does not wait for stdin', async () => {
    const { url, requests } = await serveJson(first, 529, second);
    expect(await cli(url, ['--models'], { stdin: null })).toEqual({ code: 0, stdout: 'a\nb&c\nd\n', stderr: '' });
    expect(requests[2].line).toBe('GET /gateway/v1/models?limit=1000&after_id=b%26c');
  });

  it("prints the API's objects with --json", async () => {
    const { stdout } = await cli((await serveJson(first, second)).url, ['--models', '--json']);
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toEqual([...first.data, ...second.data]);
  });

  it.each([
    [first, 'no last page'],
    [{ data: [null] }, 'no list of models'],
    [403, 'Busy'],
  ])('fails in one line for the response %j', async (body, cause) =>
    expect(await cli((await serveJson(body)).url, ['--models'])).toEqual({
      code: 1,
      stdout: '',
      stderr: oneLine(cause),
    }),
  );
});
