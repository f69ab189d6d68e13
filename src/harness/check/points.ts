import { apiError } from '../recordings.js';
import type { Program } from '../run.js';
import { EXERCISES, QUESTION, type Exercise } from './exercises.js';
import { findingsOf, type Findings, type Point } from './findings.js';
import { fewAtOnce, perform, randomKey } from './perform.js';
import { compose, type Reply } from './script.js';

/** The verdict on a point of the specification, or on a fault scenario. */
export interface Verdict {
  readonly title: string;
  readonly result: 'pass' | 'fail' | 'not checked';
  readonly reason: string;
}

/** What a pass has shown. */
const POINTS: Readonly<Record<Point, string>> = {
  environment: 'uses the key and the base URL (not checked: the default URL, other variables)',
  prompt: 'awkward and long prompts arrive from stdin intact',
  request: 'the path, headers and fields are right',
  streaming: 'prints each delta as it arrives, and nothing else',
  'tool loop': 'echoes each turn and gives the right times, for seven rounds',
  errors: 'a 400, a 401, a 429 and a 529 reach stderr and the exit code',
};

const PATIENCE_MS = 5000;
const START_MS = 20_000;
// A script may start several programs for each line.
const REPLY_MS = 10_000;
const NO_MORE = apiError(400, 'invalid_request_error', 'the conversation is over');
const THINKING_NOTE = ' (but it echoes thinking empty, which the API refuses: see --faults)';

/** Puts a client through every exercise, and gives a verdict for each of the seven points. */
export async function checkClient(client: Program): Promise<Verdict[]> {
  const all = await fewAtOnce(EXERCISES, (exercise) => examine(client, exercise));
  const hasCalled = all.some((findings) => 'request' in findings);
  const verdicts = (Object.keys(POINTS) as Point[]).map((title): Verdict => {
    const at = all.findIndex((findings) => findings[title]);
    if (!hasCalled && title !== 'environment') return { title, result: 'not checked', reason: 'no request arrived' };
    if (at >= 0) return { title, result: 'fail', reason: `with ${EXERCISES[at]?.name}: ${all[at]?.[title]}` };
    const isJudged = all.some((findings) => title in findings);
    if (!isJudged) return { title, result: 'not checked', reason: 'never got that far' };
    const note = title === 'tool loop' && all.some((findings) => findings.ignoresThinking) ? THINKING_NOTE : '';
    return { title, result: 'pass', reason: POINTS[title] + note };
  });
  return [...verdicts, { title: 'one file', result: 'not checked', reason: 'cannot be seen from outside' }];
}

/** Puts a client through one exercise. */
export async function examine(client: Program, exercise: Exercise, patienceMs = PATIENCE_MS): Promise<Findings> {
  const { prompt = QUESTION, spelling, held } = exercise;
  const key = randomKey();
  const replies = exercise.replies.map((script) => compose(script, spelling));
  const error = replies.find(({ status }) => status !== 200);
  const replyTo = (request: number): Reply => replies[request] ?? error ?? NO_MORE;
  const timeoutMs = START_MS + replies.length * REPLY_MS;
  const run = await perform(client, { prompt, key, replyTo, timeoutMs, patienceMs: held ? patienceMs : undefined });
  // After an error a client may try again, with the same request or a mended one. It meets the same error.
  return findingsOf(exercise, key, error ? { ...run, exchanges: run.exchanges.slice(0, replies.length) } : run);
}
