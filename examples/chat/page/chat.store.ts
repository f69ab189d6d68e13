import { HttpClient, type HttpErrorResponse } from '@angular/common/http';
import { inject, Injectable, signal } from '@angular/core';
import { toSignal } from '@angular/core/rxjs-interop';
import { accumulate, errorsAsEvents, fromRelay, initialState } from 'claude-rx';
import { partialInput } from 'claude-rx/partial';
import { endWith, map, share, startWith } from 'rxjs';
import type { Settings } from '../server/settings';

/** This tab's chat as signals, and what the user can do to it. */
@Injectable({ providedIn: 'root' })
export class ChatStore {
  private readonly http = inject(HttpClient);
  private readonly url = `/api/chats/${crypto.randomUUID()}`;
  // Shared, because each subscription would open a connection of its own.
  private readonly event$ = fromRelay(`${this.url}/events`).pipe(errorsAsEvents(), share());

  readonly settings = toSignal(this.http.get<Settings>('/api/settings'));
  readonly state = toSignal(this.event$.pipe(accumulate()), { initialValue: initialState });
  /** The latest tool call, as far as the model has written it. */
  readonly partialCall = toSignal(this.event$.pipe(partialInput()));
  readonly connection = toSignal(
    this.event$.pipe(
      map(() => 'open' as const),
      startWith('opening' as const),
      endWith('closed' as const),
    ),
    { requireSync: true },
  );
  /** Why the last POST failed, if it did. */
  readonly postError = signal<string | undefined>(undefined);

  send(text: string): void {
    this.post('prompt', { text });
  }

  answer(callId: string, approved: boolean): void {
    this.post('approval', { callId, approved });
  }

  stop(): void {
    this.post('stop', {});
  }

  private post(action: string, body: object): void {
    this.postError.set(undefined);
    this.http.post(`${this.url}/${action}`, body).subscribe({
      error: ({ status, statusText }: HttpErrorResponse) =>
        this.postError.set(`The ${action} was not sent: ${status ? statusText : 'the server did not answer'}.`),
    });
  }
}
