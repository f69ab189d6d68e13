// What an editor completes, asked of TypeScript's language service: at least what it does for the official SDK.
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import ts from 'typescript';

const FILE = resolve('typing.mts');
const CURSOR = '§';
const PRELUDE = `
  import type Anthropic from '@anthropic-ai/sdk';
  import { converse, type EventOf, type Message, type Transport } from 'claude-rx';
  declare const client: Anthropic, theirReply: Anthropic.Message, theirDelta: Anthropic.RawContentBlockDelta;
  declare const transport: Transport, ourReply: Message, ourDelta: EventOf<'content_block_delta'>['delta'];
`;

const typing = { text: '', version: 0 };
const readFile = (file) => (file === FILE ? typing.text : ts.sys.readFile(file));
const service = ts.createLanguageService({
  getCompilationSettings: () => ({ strict: true, module: ts.ModuleKind.NodeNext }),
  getCurrentDirectory: () => process.cwd(),
  getDefaultLibFileName: ts.getDefaultLibFilePath,
  getScriptFileNames: () => [FILE],
  getScriptSnapshot: (file) => ts.ScriptSnapshot.fromString(readFile(file) ?? ''),
  getScriptVersion: (file) => String(file === FILE ? typing.version : 0),
  fileExists: ts.sys.fileExists,
  readFile,
});

function completionsAt(code) {
  const text = PRELUDE + code;
  Object.assign(typing, { text: text.replace(CURSOR, ''), version: typing.version + 1 });
  const { entries = [] } = service.getCompletionsAtPosition(FILE, text.indexOf(CURSOR), {}) ?? {};
  return entries.map(({ name }) => name);
}

const inRequest = (fields) => ({
  theirs: `client.messages.create({ ${fields} })`,
  ours: `converse(transport, { ${fields} })`,
});
const inBlock = (fields) => inRequest(`messages: [{ role: 'user', content: [{ ${fields} }] }]`);
const inReply = (path) => ({ theirs: `theirReply${path}`, ours: `ourReply${path}` });

const places = {
  // The transport sets `stream`, and the SDK turns the other two into headers.
  'request fields': { ...inRequest('§'), except: ['stream', 'user_profile_id', 'workspace_id'] },
  'types of thinking': inRequest(`thinking: { type: '§' }`),
  'fields of thinking': inRequest(`thinking: { type: 'enabled', § }`),
  'tool choices': inRequest(`tool_choice: { type: '§' }`),
  efforts: inRequest(`output_config: { effort: '§' }`),
  'service tiers': inRequest(`service_tier: '§'`),
  'fields of a text block': inBlock(`type: 'text', §`),
  'media types of an image': inBlock(`type: 'image', source: { type: 'base64', media_type: '§' }`),
  'stop reasons': inReply(`.stop_reason === '§'`),
  'stop details': inReply('.stop_details?.§'),
  'usage fields': inReply('.usage?.§'),
  deltas: { theirs: `theirDelta.type === '§'`, ours: `ourDelta.type === '§'` },
};

for (const [place, { theirs, ours, except = [] }] of Object.entries(places)) {
  const [expected, offered] = [theirs, ours].map(completionsAt);
  console.log(`${place}: ${offered.length} completions, and ${expected.length} in the SDK`);
  assert.notEqual(expected.length, 0);
  assert.deepEqual(
    expected.filter((name) => !offered.includes(name)),
    except,
  );
}
