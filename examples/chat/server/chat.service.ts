import { ConflictException, Inject, Injectable, InternalServerErrorException, Logger } from '@nestjs/common';
import {
  converse,
  errorsAsEvents,
  type ClaudeEvent,
  type ConverseOptions,
  type State,
  type Transport,
} from 'claude-rx';
import { connect, defer, finalize, merge, of, skip, Subject, take, type Observable } from 'rxjs';
import { reduceChat, type Chat, type ChatEvent } from '../shared/chat.js';
import { SETTINGS, type Settings } from '../shared/settings.js';
import { ChatFiles } from './chat-files.js';
import { storedRun } from './stored-run.js';
import { TOOLS } from './tools.js';

/** The injection token of the `Transport`, which alone holds the key. */
export const TRANSPORT = Symbol('transport');

const KEPT_ACTION_IDS = 50;
const STOPPED: ClaudeEvent = { type: 'done', reason: 'stopped', usage: {} };
const INTERRUPTED: ClaudeEvent = {
  type: 'error',
  error: { kind: 'truncated', message: 'The server was interrupted', retryable: true },
};

/** A run under way. */
interface Run {
  readonly event$: Observable<ChatEvent>;
  readonly stop$: Subject<void>;
}

/**
 * Each action resumes a stored chat. A chat has at most one run, which goes on when the page disconnects. No method
 * awaits, so two requests can never resume the same state.
 */
@Injectable()
export class ChatService {
  private readonly runs = new Map<string, Run>();
  private readonly logger = new Logger(ChatService.name);

  constructor(
    private readonly files: ChatFiles,
    @Inject(TRANSPORT) private readonly transport: Transport,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  /** A snapshot of the chat, and then the events of the run under way, if there is one. */
  events(id: string): Observable<ChatEvent> {
    return defer(
      () => this.runs.get(id)?.event$ ?? of<ChatEvent>({ type: 'snapshot', chat: this.atRest(id), running: false }),
    );
  }

  /** Whether the action of this id was taken before. */
  hasTaken(id: string, actionId: string): boolean {
    return this.files.read(id).actionIds?.includes(actionId) ?? false;
  }

  /** Starts a run. It takes the place of one that is under way or paused. */
  prompt(id: string, actionId: string, prompt: string): void {
    this.runs.get(id)?.stop$.next();
    this.resume(id, actionId, this.atRest(id), { prompt });
  }

  /** Runs or denies a call that a paused chat waits for. Throws a 409 for any other call. */
  answer(id: string, actionId: string, callId: string, approved: boolean): void {
    const chat = this.atRest(id);
    const isWaiting = chat.state.calls[callId]?.status === 'awaiting_approval';
    if (!isWaiting) throw new ConflictException('This call has been answered already');
    // The answer counts once, because a gateway may give a later call the same id.
    const unused = new Set([callId]);
    this.resume(id, actionId, chat, { approve: (call) => (unused.delete(call.id) ? approved : 'later') });
  }

  /** Continues a run that failed. Throws a 409 if the last one did not. */
  retry(id: string, actionId: string): void {
    const chat = this.atRest(id);
    if (!chat.state.error) throw new ConflictException('The chat has gone on since it failed');
    this.resume(id, actionId, chat);
  }

  /** Ends a run that is under way or paused. */
  stop(id: string): void {
    this.runs.get(id)?.stop$.next();
    const chat = this.atRest(id);
    if (chat.state.reason === 'paused') this.files.write(id, reduceChat(chat, STOPPED));
  }

  /** The stored chat. Throws a 409 while it has a run, so one that is stored as busy has lost its run to a crash. */
  private atRest(id: string): Chat {
    if (this.runs.has(id)) throw new ConflictException('The chat is running');
    const chat = this.files.read(id);
    return chat.state.busy ? reduceChat(chat, INTERRUPTED) : chat;
  }

  /** Throws if the run cannot start or be stored, so that the POST fails and the page keeps what the user wrote. */
  private resume(id: string, actionId: string, chat: Chat, options: ConverseOptions = {}): void {
    this.files.write(id, chat);
    const actionIds = [...(chat.actionIds ?? []), actionId].slice(-KEPT_ACTION_IDS);
    const stop$ = new Subject<void>();
    const event$ = this.converse(chat.state, { ...options, stop: stop$ }).pipe(
      storedRun({ ...chat, actionIds }, (next) => this.files.write(id, next)),
    );
    this.runs.set(id, { event$, stop$ });
    let failure: Error | undefined;
    event$.pipe(finalize(() => this.runs.delete(id))).subscribe({
      error: (error: Error) => {
        failure = error;
        this.logger.error(error);
      },
    });
    if (failure) throw new InternalServerErrorException(failure.message);
  }

  /** With no `approve` in `options`, the run pauses at each call that needs approval. */
  private converse(resume: State, options: ConverseOptions): Observable<ClaudeEvent> {
    const request = { model: this.settings.model, max_tokens: 4096, system: 'Answer in plain text, without Markdown.' };
    return converse(this.transport, request, { ...options, resume, tools: TOOLS }).pipe(
      // An error before the first event stays an error: the prompt is not in the chat yet.
      connect((event$) => merge(event$.pipe(take(1)), event$.pipe(skip(1), errorsAsEvents()))),
    );
  }
}
