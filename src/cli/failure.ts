import { getSystemErrorMap } from 'node:util';
import { ClaudeError, type ErrorJson, type EventOf } from '../node.js';

/** The exit codes. */
export const EXIT = { complete: 0, failed: 1, wrongUse: 2, stoppedShort: 3, interrupted: 130 } as const;

/** An error in what the user gave. */
export function wrongUse(message: string): ClaudeError {
  return new ClaudeError('config', message);
}

/** Why something was thrown, without the system call and the path that Node adds. */
export function causeOf(thrown: unknown): string {
  const { errno = 0, message = String(thrown) } = Object(thrown) as Partial<NodeJS.ErrnoException>;
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}

/** The exit code for the last event of a run, and what to tell the user unless the answer is complete. */
export function outcomeOf(event: EventOf<'done' | 'error'>, explanation?: unknown): { code: number; line?: string } {
  if (event.type === 'error') {
    return { code: event.error.kind === 'config' ? EXIT.wrongUse : EXIT.failed, line: describe(event.error) };
  }
  const { reason } = event;
  if (reason === 'end_turn' || reason === 'stop_sequence') return { code: EXIT.complete };
  if (reason === 'stopped') return { code: EXIT.interrupted };
  const advice = typeof explanation === 'string' ? explanation : ADVICE[reason ?? ''];
  const line = `The answer stopped short: ${reason ?? 'no reason was given'}.`;
  return { code: EXIT.stoppedShort, line: advice ? `${line} ${advice}` : line };
}

const ADVICE: Readonly<Record<string, string>> = {
  max_tokens: 'Raise --max-tokens.',
  max_turns: 'Raise --max-turns.',
  model_context_window_exceeded: 'Shorten the input or the history.',
  connection: 'Check the network and ANTHROPIC_BASE_URL.',
  timeout: 'Try again, or raise --idle-timeout.',
  authentication_error: 'Check ANTHROPIC_API_KEY.',
};

function describe({ kind, type, message, status, requestId }: ErrorJson): string {
  const facts = [status && !message.includes(`HTTP ${status}`) && `HTTP ${status}`, type, requestId].filter(Boolean);
  const line = facts.length > 0 ? `${message} (${facts.join(', ')})` : message;
  const advice = ADVICE[type ?? kind];
  return advice ? `${line}. ${advice}` : line;
}
