import { ClaudeError } from '../protocol/errors.js';
import { causeOf, explainThrown, outcomeOf } from './failure.js';
import { drained, note, print } from './screen.js';

let leaving = false;

/** Ends the process with the code that `work` resolves to. Any failure becomes one line, and with `json` an event. */
export function supervise(work: () => Promise<number>, json = false): void {
  const fail = (thrown: unknown): void => {
    if (!leaving) leave(report(thrown, json));
  };
  const failInTool = (thrown: unknown): void => fail(thrown instanceof ClaudeError ? thrown : explainThrown(thrown));
  process.on('uncaughtException', failInTool).on('unhandledRejection', failInTool);
  process.on('beforeExit', () => fail(new Error('A tool never answered, and nothing is left to wait for.')));
  work().then(leave, fail);
}

/** Says in one line what went wrong, and with `json` in an event too. Returns the exit code that it calls for. */
export function report(thrown: unknown, json = false): number {
  const error = thrown instanceof ClaudeError ? thrown : new ClaudeError('unknown', causeOf(thrown));
  const event = { type: 'error', error: error.toJSON() } as const;
  const { code, line } = outcomeOf(event);
  if (json) print(`${JSON.stringify(event)}\n`);
  note(`claude-rx: ${line}`);
  return code;
}

/** Exits by force once the output is out, because a tool's module may hold the process open. */
function leave(code: number): void {
  leaving = true;
  void drained().then(() => process.exit(code));
}
