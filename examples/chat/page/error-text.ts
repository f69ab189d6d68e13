import { HttpErrorResponse } from '@angular/common/http';
import { ClaudeError } from 'claude-rx';

/** An error's message with its HTTP status, which appears once. */
export function withStatus({ message, status }: { readonly message: string; readonly status?: number }): string {
  const text = withoutRepeatedStatus(message);
  return !status || new RegExp(`\\b${status}\\b`).test(text) ? text : `${text} (HTTP ${status})`;
}

/** An error's message with one mark at its end, so that another sentence can follow. */
export function asSentence(message: string): string {
  const text = withoutRepeatedStatus(message);
  return /[\p{Sentence_Terminal}…]["'”)]?$/u.test(text) ? text : `${text}.`;
}

/** The server's explanation of a failed request, or `undefined` if no response came. */
export function serverMessage(error: unknown): string | undefined {
  if (error instanceof HttpErrorResponse && error.status) return error.error?.message ?? `HTTP ${error.status}`;
  if (error instanceof ClaudeError && error.status) return withoutRepeatedStatus(error.message);
  return undefined;
}

/** The library puts the status before the title of a gateway's error page, and the title often has it too. */
function withoutRepeatedStatus(message: string): string {
  const [, status, title = ''] = /^HTTP (\d+): (.*)/s.exec(message) ?? [];
  return (status && title.includes(status) ? title : message).trim();
}
