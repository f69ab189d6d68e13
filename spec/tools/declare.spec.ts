import { z } from 'zod';
import { converse } from '../../src/index.js';
import { reply, scriptedTransport, toolCall } from '../../src/testing/index.js';
import { exchange, failure } from '../support/exchange.js';
import { collect, request } from '../support/marbles.js';

const run = () => 'ran';
const city = z.object({ city: z.string() });

function refusalOf(tools, given?) {
  const transport = scriptedTransport(reply('Hi'));
  const { error } = collect(converse(transport, { ...request, tools: given }, { tools }));
  expect(transport.requests).toEqual([]);
  expect(error).toMatchObject({ name: 'ClaudeError', kind: 'config' });
  return error.message;
}

it('sends only the declaration of a class instance, and runs it with its this', async () => {
  class Database {
    config = { password: 'hunter2' };
    type = 'postgres';
    schema = 'public';
    strict = true;
    #rows = 3;
    get name() {
      return 't';
    }
    run() {
      return this.#rows;
    }
  }
  const { declared, result } = await exchange({}, { tools: [new Database()] });
  const input_schema = { type: 'object', properties: {}, additionalProperties: false };
  expect(declared).toStrictEqual({ name: 't', strict: true, input_schema });
  expect(result).toEqual({ content: '3' });
});

it('declares each field that the API knows', async () => {
  const fields = {
    type: 'custom',
    description: 'A tool.',
    strict: false,
    cache_control: { type: 'ephemeral' },
    defer_loading: true,
    input_examples: [{}],
    allowed_callers: ['direct'],
    eager_input_streaming: true,
    input_schema: { type: 'object' },
  };
  expect((await exchange({ ...fields, run, token: 'secret' })).declared).toEqual({ name: 't', ...fields });
});

it.each([
  ['inputSchema', { inputSchema: city, run }, /input for inputSchema/],
  ['parameters', { parameters: { type: 'object' }, run }, /input for parameters/],
  ['schema', { schema: city, run }, /input for schema/],
  ['requireApproval', { input: city, requireApproval: true, run }, /needsApproval for requireApproval/],
  ['execute', { input: city, execute: run }, /run for execute/],
  ['all of them', { inputSchema: city, requiresApproval: true, execute: run }, /input.*run.*needsApproval/],
])('names our spelling for %s', (_, tool, advice) => {
  expect(refusalOf([{ name: 'weather', ...tool }])).toMatch(advice);
  expect(refusalOf([{ name: 'weather', ...tool }], [{ name: 'weather' }])).toMatch(advice);
});

it.each([
  ['a date', { input: z.object({ when: z.date() }) }, 'Date'],
  ['a string for its input', { input: z.string() }, 'must be an object'],
  ['a union of no objects', { input: z.union([z.string(), z.array(z.string())]) }, 'must be an object'],
  ['a bare shape for its schema', { input: city.shape }, 'must be an object'],
  ['a property name that the API refuses', { input: z.object({ 'filter[id]': z.string() }) }, 'filter[id]'],
  ['a map in a strict schema', { strict: true, input: z.record(z.string(), z.number()) }, 'list its keys'],
  ['a name that the API refuses', { name: 'my.weather' }, 'letters'],
])('refuses a tool with %s by name, before anything is sent', (_, tool, reason) => {
  const message = refusalOf([{ name: 'weather', run, ...tool }]);
  expect(message).toContain('weather');
  expect(message).toContain(reason);
});

it('refuses two tools of one name, ours or in the request', () => {
  const tool = { name: 'twin', run };
  expect(refusalOf([tool, { ...tool }])).toContain('twin');
  expect(refusalOf([], [{ name: 'twin' }, { name: 'twin' }])).toContain('twin');
});

it('takes several entries with no name, such as toolsets', async () => {
  const transport = scriptedTransport(reply('Hi'));
  const tools = [{ type: 'mcp_toolset' }, { type: 'mcp_toolset' }];
  expect(collect(converse(transport, { ...request, tools })).completed).toBe(true);
});

it('takes a tool with no run, whose calls are answered elsewhere', () => {
  const event$ = converse(scriptedTransport(reply(toolCall('t'))), request, {
    tools: [{ name: 't' }],
    approve: () => 'later',
  });
  expect(collect(event$).values.at(-1)).toMatchObject({ type: 'done', reason: 'paused' });
});

const bounded = { type: 'object', properties: { n: { type: 'integer', minimum: 1 } }, required: ['n'] };

it.each([
  ['zod', { input: z.object({ n: z.int().min(1) }) }],
  ['JSON Schema', { input: bounded }],
  ['input_schema', { input_schema: bounded }],
  ['zod as input_schema', { input_schema: z.object({ n: z.int().min(1) }) }],
])('checks the input of a strict tool against the bounds of its %s, which the API was not given', async (_, fields) => {
  const { declared, result } = await exchange({ ...fields, strict: true, run }, { part: toolCall('t', { n: 0 }) });
  expect(declared.input_schema.properties.n).toEqual({
    type: 'integer',
    description: expect.stringContaining('minimum'),
  });
  expect(result).toEqual(failure('n: '));
});
