import { HttpClient } from '@angular/common/http';
import { computed, inject, Injectable, signal } from '@angular/core';
import { toObservable, toSignal } from '@angular/core/rxjs-interop';
import { fromRelay, type ClaudeEvent } from 'claude-rx';
import { partialInput } from 'claude-rx/partial';
import {
  catchError,
  filter,
  firstValueFrom,
  fromEvent,
  map,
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
  timer,
  type Observable,
} from 'rxjs';
import { EMPTY_CHAT, reduceChat, type Chat, type ChatEvent } from '../shared/chat';
import { EXPECTS_REPLAY, type Settings } from '../shared/settings';
import { CURRENT_CHAT } from './chat-id';
import { serverMessage } from './error-text';
import { follow } from './follow';
import { UnsentPrompts, type PendingPrompt } from './unsent-prompts';

const RECONNECT_MS = 2000;
const SETTINGS_POLL_MS = 10_000;
const POST_TIMEOUT_MS = 15_000;
const NO_ANSWER = 'The server does not answer.';

/** Something that the user asks of the server. */
interface Action {
  readonly name: 'prompt' | 'approval' | 'retry' | 'stop';
  readonly id: string;
  readonly body: object;
  /** Whether the page showed the replay banner when the user acted. */
  readonly expectsReplay: boolean;
  readonly prompt?: PendingPrompt;
}

/** This tab's chat as signals, and the actions that the user can take on it. */
@Injectable({ providedIn: 'root' })
export class ChatStore {
  /** Why the chat cannot be read, while it cannot. */
  readonly readError = signal<string | undefined>(undefined);
  /** The last action, and why it failed, if it did. */
  readonly failure = signal<{ readonly action: Action; readonly why: string } | undefined>(undefined);

  private readonly http = inject(HttpClient);
  private readonly unsent = inject(UnsentPrompts);
  private readonly url = `/api/chats/${inject(CURRENT_CHAT)}`;
  private readonly posted$ = new Subject<void>();
  private lastPost: Promise<void> = Promise.resolve();

  // While this tab was out of focus, another may have changed the chat, or the server may have been restarted.
  private readonly refresh$ = merge(this.posted$, fromEvent(window, 'focus')).pipe(startWith(undefined));
  private readonly event$ = this.refresh$.pipe(
    switchMap(() =>
      follow(`${this.url}/events`).pipe(
        tap({
          next: () => this.readError.set(undefined),
          error: (error) => this.readError.set(serverMessage(error) ?? NO_ANSWER),
        }),
        retry({ delay: RECONNECT_MS }),
      ),
    ),
    share(),
  );

  /** The latest settings that arrived. `undefined` at first, and `null` while every request for them has failed. */
  readonly settings = toSignal(
    merge(this.refresh$, toObservable(this.readError)).pipe(
      switchMap(() => timer(0, SETTINGS_POLL_MS).pipe(filter((tick) => tick === 0 || !document.hidden))),
      switchMap(() => this.http.get<Settings>('/api/settings').pipe(catchError(() => of(null)))),
      scan((known, latest) => latest ?? known),
    ),
  );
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

  constructor() {
    // An action that seemed to fail can turn out to have arrived, once the server answers again.
    this.event$.subscribe((event) => {
      const action = this.failure()?.action;
      if (!action || event.type !== 'snapshot' || !showsAction(event.chat, action)) return;
      this.failure.set(undefined);
      if (action.prompt) this.unsent.withdraw(action.prompt);
    });
  }

  send(text: string): void {
    const prompt = { text };
    this.unsent.add(prompt);
    this.enqueue('prompt', { text }, prompt);
  }

  answer(callId: string, approved: boolean): void {
    this.enqueue('approval', { callId, approved });
  }

  retry(): void {
    this.enqueue('retry');
  }

  stop(): void {
    this.enqueue('stop');
  }

  /** Posts one action at a time, so that a Stop cannot overtake the prompt or the approval before it. */
  private enqueue(name: Action['name'], body: object = {}, prompt?: PendingPrompt): void {
    const failed = this.failure()?.action;
    // A repeat keeps its id, so that the server ignores it if the first POST arrived after all.
    const isRepeat = failed?.name === name && JSON.stringify(failed.body) === JSON.stringify(body);
    const id = isRepeat ? failed.id : crypto.randomUUID();
    const action = { name, id, body, prompt, expectsReplay: this.settings()?.replay ?? false };
    this.failure.set(undefined);
    this.lastPost = this.lastPost.then(() => this.perform(action));
  }

  private async perform(action: Action): Promise<void> {
    const { prompt } = action;
    // An earlier prompt has failed, and this one went back into the box with it.
    if (prompt && !this.unsent.pending$.value.includes(prompt)) return;
    const why = await firstValueFrom(this.post(action));
    if (why !== undefined) this.failure.set({ action, why });
    if (prompt && why === undefined) this.unsent.remove(prompt);
    else if (prompt) this.unsent.putBack();
    this.posted$.next();
  }

  /** Emits why the action failed, or `undefined` if the server took it. */
  private post(action: Action): Observable<string | undefined> {
    const headers = { 'idempotency-key': action.id, ...(action.expectsReplay && { [EXPECTS_REPLAY]: 'true' }) };
    return this.http.post(`${this.url}/${action.name}`, action.body, { headers }).pipe(
      timeout(POST_TIMEOUT_MS),
      map(() => undefined),
      // Perhaps only the response was lost.
      catchError((error) =>
        this.hasArrived(action).pipe(
          map((hasArrived) => (hasArrived ? undefined : (serverMessage(error) ?? NO_ANSWER))),
        ),
      ),
    );
  }

  private hasArrived(action: Action): Observable<boolean> {
    const event$: Observable<ChatEvent> = fromRelay(`${this.url}/events`);
    return event$.pipe(
      timeout(RECONNECT_MS),
      map((event) => event.type === 'snapshot' && showsAction(event.chat, action)),
      catchError(() => of(false)),
    );
  }
}

/** Whether the chat shows that an action has taken effect. */
function showsAction({ state, actionIds = [] }: Chat, { name, id }: Action): boolean {
  return name === 'stop' ? !state.busy && state.reason !== 'paused' : actionIds.includes(id);
}

function isOfRun(event: ChatEvent): event is ClaudeEvent {
  return event.type !== 'snapshot';
}
