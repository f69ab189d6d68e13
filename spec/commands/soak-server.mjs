// The soak's server, in its own process so that it adds nothing to the client's heap or handles.
// It asks for one tool call and then repeats the result, and spoils one request in ten.
// With the argument `closing` it closes each connection. With `forgetting` it spoils nothing, and on the message
// `forget` it goes deaf on the connections that it has, as a NAT does.
import { reply, toolCall } from 'claude-rx/testing';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
const begin = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };

const FAULTS = [
  (response) => response.socket.resetAndDestroy(),
  (response, events) => begin(response).write(sse(events.slice(0, 3)), () => response.socket?.resetAndDestroy()),
  () => undefined,
  (response, events) => begin(response).write(sse(events.slice(0, 3))),
  (response) => response.writeHead(529).end(JSON.stringify(overloaded)),
  (response, events) => begin(response).end(sse([events[0], overloaded])),
];

const manner = process.argv[2];
const sockets = new Set();
const forgotten = new WeakSet();

let count = 0;
const server = createServer(async (request, response) => {
  const { messages } = await json(request).catch(() => ({}));
  if (!messages || forgotten.has(request.socket)) return;
  if (manner === 'closing') response.setHeader('connection', 'close');
  const events =
    messages.length === 1
      ? reply(toolCall('repeat', { word: messages[0].content }))
      : reply(['Answer ', messages[2].content[0].content]);
  if (manner !== 'forgetting' && ++count % 10 === 0) FAULTS[(count / 10) % FAULTS.length](response, events);
  else begin(response).end(sse(events));
});
server.keepAliveTimeout = 0;
server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }, () => process.send(server.address().port));
process.on('message', (order) => {
  if (order === 'forget') sockets.forEach((socket) => forgotten.add(socket));
  else server.closeIdleConnections();
  process.send('done');
});
process.on('disconnect', () => process.exit());
