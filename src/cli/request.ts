import type { ChatRequest, TransportOptions } from '../node.js';
import { wrongUse } from './failure.js';
import { readFile, toObject, toText } from './files.js';
import { count, pair, type Flags } from './flags.js';

/** The body that the flags ask for. What they leave open comes from `saved`, then from the defaults. */
export async function toRequest(flags: Flags, saved: Partial<ChatRequest> = {}): Promise<ChatRequest> {
  const { effort, schema: schemaFile, model = saved.model ?? 'claude-opus-5-5', system = saved.system } = flags;
  const maxTokens = count(flags, 'max-tokens', 1) ?? 32_000;
  const fields = Object.fromEntries(flags.option?.map(toField) ?? []);
  const schema = schemaFile && toObject(toText(await readFile(schemaFile), schemaFile), schemaFile);
  const output = { ...(effort && { effort }), ...(schema && { format: { type: 'json_schema', schema } }) };
  return {
    model,
    max_tokens: maxTokens,
    ...(system && { system }),
    ...(flags.thinking && { thinking: thinkingFor(model, maxTokens) }),
    ...(flags.cache && { cache_control: { type: 'ephemeral' } }),
    ...fields,
    ...((effort || schema) && { output_config: { ...(fields.output_config as object), ...output } }),
    messages: saved.messages,
  };
}

/** Where and how the flags and the two environment variables ask to send it. */
export function toTransportOptions(flags: Flags): TransportOptions {
  const headers = Object.fromEntries(flags.header?.map((text) => pair(text, ':', '-H "Name: value"')) ?? []);
  const apiKey = process.env.ANTHROPIC_API_KEY?.trim();
  const hasOwnCredential = Object.keys(headers).some((name) => /^(x-api-key|authorization)$/i.test(name));
  if (!apiKey && !hasOwnCredential && !flags['dry-run']) {
    throw wrongUse('There is no API key. Set one: export ANTHROPIC_API_KEY=…');
  }
  const seconds = flags['idle-timeout'];
  if (seconds && !/^\d*\.?\d+$/.test(seconds)) throw wrongUse(`--idle-timeout takes seconds, not "${seconds}".`);
  return {
    apiKey,
    baseUrl: process.env.ANTHROPIC_BASE_URL,
    headers,
    betas: flags.beta,
    proxy: flags.proxy,
    idleTimeoutMs: seconds ? Math.ceil(Number(seconds) * 1000) : undefined,
  };
}

function toField(text: string): [string, unknown] {
  const [name, json] = pair(text, '=', '-o key=json');
  if (name === 'messages' || name === 'stream') throw wrongUse(`-o cannot set ${name}.`);
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw wrongUse(`The value of -o ${name} is not JSON. A string needs its quotes: -o '${name}="text"'`);
  }
  if (name === 'tools' && !(Array.isArray(value) && value.every((tool) => typeof tool === 'object' && tool))) {
    throw wrongUse('-o tools takes an array of objects.');
  }
  return [name, value];
}

/** The 4.5 models know only a fixed budget. Later ones refuse that, and show no text unless asked for a summary. */
function thinkingFor(model: string, maxTokens: number): object {
  if (/-4-5\b/.test(model)) return { type: 'enabled', budget_tokens: Math.max(1024, Math.floor(maxTokens / 2)) };
  return { type: 'adaptive', display: 'summarized' };
}
