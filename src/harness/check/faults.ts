import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseFile } from '../files.js';
import type { JsonObject } from '../json.js';
import { messagesOf, textOf, toolResultsOf } from '../messages.js';
import { apiError } from '../recordings.js';
import { describeExit, type Program } from '../run.js';
import { serve } from '../serve.js';
import { difference, quote } from '../terminal.js';
import { fewAtOnce, perform, randomKey, type Performance } from './perform.js';
import type { Reader } from './pipes.js';
import type { Verdict } from './points.js';
import { compose, type Reply, type Script } from './script.js';
import { echoFault } from './tool-loop.js';

/** A file of fixtures/faults, as docs/harness.md describes it. */
export interface Scenario {
  readonly name: string;
  readonly about: string;
  readonly key?: string;
  readonly path?: string;
  readonly reader?: Reader;
  readonly seconds?: number;
  readonly least_wait_ms?: number;
  /** One for each request. The last answers all further ones. */
  readonly replies: readonly Script[];
  /** The behaviours that pass. */
  readonly right: readonly Behaviour[];
}

/** What a client does. A field that is left out is not judged. */
interface Behaviour {
  /** `success` is exit code 0. `failure` is another, with a message. `notice` is a message with any code. */
  readonly ends?: 'success' | 'failure' | 'notice';
  /** All of stdout, newlines aside. Without success, any beginning of it. */
  readonly prints?: string;
  /** Whether each call's result holds a time. */
  readonly runs?: Readonly<Record<string, boolean>>;
  /** The blocks of the one assistant message of the last request. */
  readonly echoes?: readonly JsonObject[];
  /** The role of that request's last message. */
  readonly last_role?: string;
}

const PROMPT = 'What time is it in Tokyo?';
const MOST_REQUESTS = 200;
const ENOUGH = apiError(400, 'invalid_request_error', `the suite stops at ${MOST_REQUESTS} requests`);

/** The scenarios in a folder, by name. */
export function loadScenarios(dir: string): Scenario[] {
  const files = readdirSync(dir).filter((file) => file.endsWith('.json'));
  return files.sort().map((file) => ({
    ...parseFile(join(dir, file), (text) => JSON.parse(text) as Scenario),
    name: basename(file, '.json'),
  }));
}

/** Plays each scenario to a client, and gives the verdicts in the same order. */
export function checkFaults(client: Program, scenarios: readonly Scenario[]): Promise<Verdict[]> {
  return fewAtOnce(scenarios, (scenario) => playScenario(client, scenario));
}

async function playScenario(client: Program, scenario: Scenario): Promise<Verdict> {
  const key = randomKey();
  let seenElsewhere = '';
  const elsewhere = await serve({}, (request, response) => {
    seenElsewhere += request.rawHeaders.join();
    response.writeHead(404).end();
  });
  const filled = (request: number): Scenario => fill(scenario, { key, elsewhere: elsewhere.url, request });
  const replyTo = (request: number): Reply => {
    const { replies } = filled(request);
    return request < MOST_REQUESTS ? compose(replies[request] ?? replies.at(-1) ?? {}) : ENOUGH;
  };
  const { name: title, about, key: typedKey = key, path, reader, seconds = 30, least_wait_ms, right } = filled(0);
  const staging = { prompt: PROMPT, key: typedKey, path, reader, replyTo, timeoutMs: seconds * 1000 };
  const run = await perform(client, staging).finally(() => elsewhere.close());

  const leak = Object.entries({ stdout: run.stdout, stderr: run.stderr, 'another server': seenElsewhere }).find(
    ([, text]) => text.includes(key),
  );
  const fault = leak ? `the key reached ${leak[0]}` : (conductFault(run, least_wait_ms) ?? mismatch(run, right));
  return { title, result: fault ? 'fail' : 'pass', reason: fault ? `${about}: ${fault}` : about };
}

/** Puts in `{{name}}` for each of `values`, and `{{N x}}` as N letters. */
function fill(scenario: Scenario, values: Readonly<Record<string, string | number>>): Scenario {
  const json = JSON.stringify(scenario)
    .replace(/\{\{(\d+) x\}\}/g, (_, count) => 'x'.repeat(Number(count)))
    .replace(/\{\{(\w+)\}\}/g, (_, name: string) => String(values[name]));
  return JSON.parse(json) as Scenario;
}

/** What is wrong in every scenario. */
function conductFault(run: Performance, leastWaitMs = 0): string | undefined {
  const [first, second] = run.exchanges;
  const complaint = run.exchanges.find((exchange) => exchange.complaint)?.complaint;
  if (complaint) return `sent a request that the API refuses: ${complaint}`;
  if (run.exchanges.length > MOST_REQUESTS) return `sent more than ${MOST_REQUESTS} requests`;
  if (typeof run.exit === 'string') return describeExit(run);
  if (!first) return `sent nothing to ANTHROPIC_BASE_URL, and ${describeExit(run)}`;
  const waitMs = second ? Math.round(second.receivedAt - first.receivedAt) : Infinity;
  return waitMs < leastWaitMs ? `retried after ${waitMs} ms` : undefined;
}

/** Nothing if the run shows one of the right behaviours, and else how it differs from the nearest. */
function mismatch(run: Performance, right: readonly Behaviour[]): string | undefined {
  const endedRight = right.filter(({ ends }) => hasEnded(run, ends));
  if (endedRight.length === 0) return `${describeExit(run)}${run.stderr.trim() ? '' : ' and said nothing on stderr'}`;
  const faults = endedRight.map((behaviour) => requestFault(run, behaviour) ?? printFault(run, behaviour));
  return faults.includes(undefined) ? undefined : faults[0];
}

function hasEnded({ exit, stderr }: Performance, ends: Behaviour['ends']): boolean {
  const hasSpoken = stderr.trim() !== '';
  return !ends || { success: exit === 0, failure: exit !== 0 && hasSpoken, notice: hasSpoken }[ends];
}

function printFault({ stdout, exit }: Performance, { ends, prints }: Behaviour): string | undefined {
  if (prints === undefined) return undefined;
  const printed = stdout.replace(/\r?\n/g, '');
  const fault = difference('stdout', printed, ends === 'success' ? prints : prints.slice(0, printed.length));
  return fault && `exited with ${exit}, and ${fault}`;
}

function requestFault({ exchanges }: Performance, { runs = {}, echoes, last_role }: Behaviour): string | undefined {
  const results = exchanges.flatMap(({ body }) => toolResultsOf(body)).filter(({ is_error }) => !is_error);
  for (const [id, shouldRun] of Object.entries(runs)) {
    const time = results
      .filter(({ tool_use_id }) => tool_use_id === id)
      .map(textOf)
      .find(tellsTime);
    if (shouldRun && !time) return `did not answer ${id} with a time`;
    if (!shouldRun && time) return `answered ${id} with a time, ${quote(time)}`;
  }
  const last = exchanges.at(-1)?.body;
  if (last_role && messagesOf(last).at(-1)?.role !== last_role) return `its last message is not the ${last_role}'s`;
  return echoes && echoFault(last, [echoes]);
}

/** A clock and a year, in any format. */
function tellsTime(text: string): boolean {
  return /\d[:.h]\d\d|T\d{4}/.test(text) && /20\d\d|\d+[/.]\d+[/.]\d\d/.test(text);
}
