import { isDeepStrictEqual } from 'node:util';
import { isObject, objectsIn, type JsonObject } from '../json.js';
import { blocksOf, messagesOf, textOf, toolResultsOf } from '../messages.js';
import { describeExit } from '../run.js';
import { quote } from '../terminal.js';
import { missingFromTime } from './local-time.js';
import type { Performance } from './perform.js';
import type { Script } from './script.js';

/** The first fault in how a client went through `replies`, or `undefined` when it has none. */
export function toolLoopFault(replies: readonly Script[], run: Performance): string | undefined {
  for (const [at, { body, complaint }] of run.exchanges.entries()) {
    const earlier = replies.slice(0, at).flatMap(({ content }) => (content ? [content] : []));
    if (at >= replies.length) return 'sent another request after the answer';
    if (complaint) return `request ${at + 1} was refused: ${complaint}`;
    if (!declaresLocalTime(body)) return `request ${at + 1} does not declare one tool, local_time, with a timezone`;
    const fault = echoFault(body, earlier) ?? resultFault(body, earlier.flat(), run);
    if (fault) return fault;
  }
  const { length } = run.exchanges;
  return length < replies.length ? `made ${length} of ${replies.length} requests, and ${describeExit(run)}` : undefined;
}

/** How the assistant messages of a request differ from `turns`, the blocks of the replies so far. */
export function echoFault(body: unknown, turns: readonly (readonly JsonObject[])[]): string | undefined {
  const echoes = messagesOf(body).filter(({ role }) => role === 'assistant');
  for (const [turn, sent] of turns.entries()) {
    const echoed = blocksOf(echoes[turn]);
    const wrong = sent.find((block, at) => !isEchoOf(block, echoed[at]));
    if (wrong) return `the echo of reply ${turn + 1} drops, moves or changes its ${String(wrong.type)} block`;
    if (echoed.length > sent.length) return `the echo of reply ${turn + 1} has a block too many`;
  }
  return echoes.length > turns.length ? 'a request has an assistant message too many' : undefined;
}

/**
 * True when a client keeps the place of a thinking block and none of its deltas. The points name only the deltas of
 * text and of tool input, so to such a client these are unknown events.
 */
export function ignoresThinking(replies: readonly Script[], { exchanges }: Performance): boolean {
  const [echo] = blocksOf(messagesOf(exchanges[1]?.body).find(({ role }) => role === 'assistant'));
  const isHollow = echo && echo.type !== 'tool_use' && !echo.thinking && !echo.signature && !echo.text;
  return replies[0]?.content?.[0]?.type === 'thinking' && Boolean(isHollow);
}

function isEchoOf(block: JsonObject, echo: JsonObject | undefined): boolean {
  const whole = Array.isArray(block.text) ? { ...block, text: block.text.join('') } : block;
  return Object.entries(whole).every(([field, value]) => isDeepStrictEqual(echo?.[field], value));
}

function declaresLocalTime(body: unknown): boolean {
  const [tool, extra] = objectsIn(isObject(body) && body.tools);
  const properties = isObject(tool?.input_schema) && tool.input_schema.properties;
  const timezone = isObject(properties) && properties.timezone;
  const takesText = isObject(timezone) && [timezone.type ?? 'string'].flat().includes('string');
  return !extra && tool?.name === 'local_time' && takesText;
}

function resultFault(body: unknown, blocks: readonly JsonObject[], run: Performance): string | undefined {
  for (const { id, input } of blocks) {
    if (!isObject(input)) continue;
    const zone = String(input.timezone);
    const result = toolResultsOf(body).find(({ tool_use_id: answered }) => answered === id);
    const subject = `the result for ${zone}, ${quote(textOf(result))},`;
    if (result?.is_error) return `${subject} is marked as an error`;
    const missing = missingFromTime(textOf(result), zone, run.startedAt, run.endedAt);
    if (missing) return `${subject} lacks ${missing}`;
  }
  return undefined;
}
