import { HttpClient, HttpErrorResponse } from '@angular/common/http';
import { computed, inject, Injectable, signal } from '@angular/core';
import { toSignal } from '@angular/core/rxjs-interop';
import { ClaudeError, type ClaudeEvent } from 'claude-rx';
import { partialInput } from 'claude-rx/partial';
import {
  catchError,
  filter,
  firstValueFrom,
  fromEvent,
  merge,
  of,
  retry,
  scan,
  share,
  startWith,
  Subject,
  switchMap,
  tap,
  timeout,
} from 'rxjs';
import { EMPTY_CHAT, reduceChat, type ChatEvent } from '../shared/chat';
import type { Settings } from '../shared/settings';
import { CURRENT_CHAT } from './chat-id';
import { follow } from './follow';

const RECONNECT_MS = 2000;
const POST_TIMEOUT_MS = 15_000;

/** This tab's chat as signals, and what the user can do to it. Each action resolves to whether the server took it. */
@Injectable({ providedIn: 'root' })
export class ChatStore {
  /** Why the chat cannot be read, while it cannot. */
  readonly readError = signal<string | undefined>(undefined);
  /** Why the last action failed, if it did. */
  readonly postError = signal<string | undefined>(undefined);

  private readonly http = inject(HttpClient);
  private readonly url = `/api/chats/${inject(CURRENT_CHAT)}`;
  private readonly posted$ = new Subject<void>();
  private lastPost: Promise<unknown> = Promise.resolve();

  // Another tab may have changed the chat while this one was out of focus.
  private readonly event$ = merge(this.posted$, fromEvent(window, 'focus')).pipe(
    startWith(undefined),
    switchMap(() =>
      follow(`${this.url}/events`).pipe(
        tap({ next: () => this.readError.set(undefined), error: (error) => this.readError.set(explain(error)) }),
        retry({ delay: RECONNECT_MS }),
      ),
    ),
    share(),
  );

  /** `undefined` until they arrive, and `null` if they do not. */
  readonly settings = toSignal(this.http.get<Settings>('/api/settings').pipe(catchError(() => of(null))));
  /** `undefined` until it arrives. */
  readonly chat = toSignal(this.event$.pipe(scan(reduceChat, EMPTY_CHAT)));
  readonly state = computed(() => (this.chat() ?? EMPTY_CHAT).state);
  /** The latest tool call, as far as the model has written it. A snapshot follows a gap, so parsing starts afresh. */
  readonly partialCall = toSignal(
    this.event$.pipe(
      filter((event) => !isOfRun(event)),
      switchMap(() => this.event$.pipe(filter(isOfRun), partialInput(), startWith(undefined))),
    ),
  );

  send(text: string): Promise<boolean> {
    return this.post('prompt', { text });
  }

  answer(callId: string, approved: boolean): Promise<boolean> {
    return this.post('approval', { callId, approved });
  }

  retry(): Promise<boolean> {
    return this.post('retry');
  }

  stop(): Promise<boolean> {
    return this.post('stop');
  }

  /** One at a time, so that a Stop cannot overtake the approval before it. */
  private post(action: string, body: object = {}): Promise<boolean> {
    const taken = this.lastPost.then(() => this.postNow(action, body));
    this.lastPost = taken;
    return taken;
  }

  private async postNow(action: string, body: object): Promise<boolean> {
    this.postError.set(undefined);
    try {
      await firstValueFrom(this.http.post(`${this.url}/${action}`, body).pipe(timeout(POST_TIMEOUT_MS)));
      return true;
    } catch (error) {
      this.postError.set(`The ${action} did not go through. ${explain(error)}`);
      return false;
    } finally {
      this.posted$.next();
    }
  }
}

function isOfRun(event: ChatEvent): event is ClaudeEvent {
  return event.type !== 'snapshot';
}

/** The server's own words, if it answered. */
function explain(error: unknown): string {
  if (error instanceof HttpErrorResponse && error.status) return error.error?.message ?? `HTTP ${error.status}`;
  if (error instanceof ClaudeError && error.status) return error.message;
  return 'The server does not answer.';
}
