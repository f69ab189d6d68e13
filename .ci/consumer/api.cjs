// Calls `claude-rx/api`, loaded by require and by import, against a local server with synthetic replies.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { createServer } = require('node:http');
const { lastValueFrom } = require('rxjs');

const replies = {
  'POST /v1/messages/count_tokens': { input_tokens: 12 },
  'POST /v1/files': { type: 'file', id: 'file_1' },
};

const server = createServer((request, response) => {
  const body = JSON.stringify(replies[`${request.method} ${request.url}`]);
  request.resume().on('end', () => response.writeHead(200, { 'content-type': 'application/json' }).end(body));
});

async function main() {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const builds = { require: require('claude-rx/api'), import: await import('claude-rx/api') };
  assert.notEqual(builds.require.createApi, builds.import.createApi);
  for (const [name, { createApi }] of Object.entries(builds)) {
    const api = createApi({ apiKey: 'dummy-key', baseUrl: `http://127.0.0.1:${server.address().port}` });
    const count = await lastValueFrom(api.countTokens({ model: 'any', messages: [{ role: 'user', content: 'Hi' }] }));
    const file = await lastValueFrom(api.files.upload(new File(['Hi'], 'hi.txt')));
    assert.deepEqual([count.input_tokens, file.id], [12, 'file_1']);
    console.log(`claude-rx/api works by ${name}`);
  }
}

main().finally(() => server.close().closeAllConnections());
