import { isDeepStrictEqual } from 'node:util';
import { isObject, objectsIn, type JsonObject } from '../json.js';
import { blocksOf, messagesOf, textOf, toolResultsOf } from '../messages.js';
import { describeExit } from '../run.js';
import { quote } from '../terminal.js';
import { missingFromTime } from './local-time.js';
import { TOOL_TURNS, type Evidence } from './scenarios.js';
import type { Block } from './script.js';

/** The first fault in a client's tool loop, or `undefined` when it has none. */
export function toolLoopFault(evidence: Evidence): string | undefined {
  const { tools: trial } = evidence;
  const { exchanges } = trial;
  for (const [at, { body, complaint }] of exchanges.entries()) {
    if (complaint) return `request ${at + 1} was refused: ${complaint}`;
    if (!declaresLocalTime(body)) return `request ${at + 1} does not declare one tool, local_time, with a timezone`;
  }
  if (exchanges.length !== TOOL_TURNS.length) {
    return `made ${exchanges.length} requests where the model asked for ${TOOL_TURNS.length}, and ${describeExit(trial)}`;
  }
  const last = exchanges.at(-1)?.body;
  if (textOf(messagesOf(last)[0]) !== textOf(messagesOf(exchanges[0]?.body)[0]))
    return 'later requests lose the prompt';
  const ending = trial.exit === 0 ? undefined : `${describeExit(trial)} after the last reply`;
  return echoFault(last) ?? resultFault(last, evidence) ?? ending;
}

function declaresLocalTime(body: unknown): boolean {
  const [tool, extra] = objectsIn(isObject(body) && body.tools);
  const properties = isObject(tool?.input_schema) && tool.input_schema.properties;
  return !extra && tool?.name === 'local_time' && isObject(properties) && isObject(properties.timezone);
}

function echoFault(body: unknown): string | undefined {
  const echoes = messagesOf(body).filter(({ role }) => role === 'assistant');
  for (const [turn, sent] of TOOL_TURNS.slice(0, -1).entries()) {
    const echoed = blocksOf(echoes[turn]);
    const wrong = sent.find((block, at) => !isEchoOf(block, echoed[at]));
    if (wrong) return `the echo of reply ${turn + 1} drops, moves or changes its ${wrong.type} block`;
    if (echoed.length > sent.length) return `the echo of reply ${turn + 1} has a block too many`;
  }
  return undefined;
}

function isEchoOf(block: Block, echo: JsonObject | undefined): boolean {
  return Object.entries(block).every(([field, value]) => isDeepStrictEqual(echo?.[field], value));
}

function resultFault(body: unknown, { startedAt, endedAt }: Evidence): string | undefined {
  for (const call of TOOL_TURNS.flat().filter((block) => block.type === 'tool_use')) {
    const zone = String(call.input.timezone);
    const result = textOf(toolResultsOf(body).find(({ tool_use_id: id }) => id === call.id));
    const missing = missingFromTime(result, zone, startedAt, endedAt);
    if (missing) return `the result for ${zone}, ${quote(result)}, lacks ${missing}`;
  }
  return undefined;
}
