import { isObject } from '../json.js';
import { messagesOf, textOf } from '../messages.js';
import { printedText } from '../recordings.js';
import { describeExit, type Program } from '../run.js';
import { quote } from '../terminal.js';
import type { Trial } from '../trial.js';
import { credentialOf } from '../validate.js';
import { ERRORS, gatherEvidence, PROMPT, type Evidence } from './scenarios.js';
import { toolLoopFault } from './tool-loop.js';

/** The verdict on one numbered point of the specification. */
export interface Verdict {
  readonly point: number;
  readonly title: string;
  readonly result: 'pass' | 'fail' | 'not checked';
  readonly reason: string;
}

/** A point that shows from outside: how to find its fault, and what a pass has shown. */
type Point = readonly [title: string, fault: (evidence: Evidence) => string | undefined, shown: string];

const POINTS: readonly Point[] = [
  ['environment', environmentFault, 'uses the key and the base URL (not checked: the default URL, other variables)'],
  ['prompt', promptFault, 'quotes, control characters and Unicode arrive from stdin intact'],
  ['request', requestFault, 'the path, headers and fields are right'],
  ['streaming', streamingFault, 'prints text as it arrives, and nothing else'],
  ['tool loop', toolLoopFault, 'echoes each turn and answers three calls in two rounds'],
  ['errors', errorFault, 'a 401 and a 400 reach stderr and the exit code'],
];

/** Runs a client against the replay server, and gives a verdict for each of the seven points. */
export async function checkClient(client: Program): Promise<Verdict[]> {
  const evidence = await gatherEvidence(client);
  const verdicts = POINTS.map(([title, faultIn, shown], at): Verdict => {
    const point = at + 1;
    // The first point reports a client that never calls, and the others have nothing to go on.
    if (point > 1 && evidence.text.exchanges.length === 0) {
      return { point, title, result: 'not checked', reason: 'no request arrived' };
    }
    const fault = faultIn(evidence);
    return { point, title, result: fault ? 'fail' : 'pass', reason: fault ?? shown };
  });
  return [...verdicts, { point: 7, title: 'one file', result: 'not checked', reason: 'cannot be seen from outside' }];
}

function environmentFault({ key, text }: Evidence): string | undefined {
  const [first] = text.exchanges;
  if (!first) return `sent nothing to ANTHROPIC_BASE_URL, and ${describeExit(text)}`;
  return credentialOf(first.headers) === key ? undefined : 'did not send the key in ANTHROPIC_API_KEY';
}

function promptFault({ text }: Evidence): string | undefined {
  const body = text.exchanges[0]?.body;
  if (body === undefined) return 'a prompt with quotes and control characters made a body that is not JSON in UTF-8';
  const sent = textOf(messagesOf(body).find(({ role }) => role === 'user'));
  // A client may tidy line ends, as it may drop the newline that `echo` adds.
  const tidy = (prompt: string): string => prompt.trim().replaceAll('\r\n', '\n');
  return difference('the prompt', tidy(sent), tidy(PROMPT));
}

function requestFault({ text, tools }: Evidence): string | undefined {
  for (const { headers, body, complaint } of [...text.exchanges, ...tools.exchanges.slice(0, 1)]) {
    if (complaint) return `refused: ${complaint}`;
    if (!headers['x-api-key']) return 'the key is not in x-api-key';
    if (headers['anthropic-version'] !== '2023-06-01') return 'anthropic-version is not 2023-06-01';
    for (const [field, value] of Object.entries({ model: 'claude-opus-5-5', max_tokens: 32_000, stream: true })) {
      if (isObject(body) && body[field] !== value) return `${field} is not ${String(value)}`;
    }
    if (isObject(body) && !body.tools) return 'tools is missing';
  }
  return undefined;
}

function streamingFault({ text, tools, streamed, unauthorized, refused }: Evidence): string | undefined {
  if (text.exit !== 0) return `${describeExit(text)} on a plain reply`;
  const wrongOutput = [text, tools, unauthorized, refused]
    .map(({ stdout, exchanges }) => difference('stdout', stdout, printedText(exchanges.map(({ reply }) => reply))))
    .find(Boolean);
  return wrongOutput ?? (streamed ? undefined : 'printed nothing while the reply was held after its first text');
}

function errorFault({ unauthorized, refused }: Evidence): string | undefined {
  const faultIn = (trial: Trial, status: number, message: string): string | undefined => {
    if (trial.exit === 0 || typeof trial.exit === 'string') return `${describeExit(trial)} on a ${status}`;
    return trial.stderr.includes(message) ? undefined : `stderr lacks ${quote(message)}: it ${describeExit(trial)}`;
  };
  return faultIn(unauthorized, 401, ERRORS.unauthorized) ?? faultIn(refused, 400, ERRORS.refused);
}

function difference(subject: string, actual: string, expected: string): string | undefined {
  if (actual === expected) return undefined;
  let at = 0;
  while (actual[at] === expected[at]) at += 1;
  const around = (text: string): string => quote(text.slice(Math.max(0, at - 12), at + 24));
  return `${subject} has ${around(actual)} in place of ${around(expected)}`;
}
