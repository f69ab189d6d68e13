import { ConflictException, Inject, Injectable, Logger } from '@nestjs/common';
import { converse, errorsAsEvents, type ClaudeEvent, type State, type Transport } from 'claude-rx';
import { defer, finalize, of, Subject, type Observable } from 'rxjs';
import { DENIED, reduceChat, type Chat, type ChatEvent } from '../shared/chat.js';
import { SETTINGS, type Settings } from '../shared/settings.js';
import { ChatFiles } from './chat-files.js';
import { storedRun } from './stored-run.js';
import { needsApproval, TOOLS } from './tools.js';

/** The injection token of the `Transport`, which alone holds the key. */
export const TRANSPORT = Symbol('transport');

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
 * Takes a stored chat one step further: each action folds an event into it, and resumes it. A chat has at most one
 * run, which belongs to no connection. No method awaits, so two requests can never resume the same state.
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

  /** Starts a run. It takes the place of one that is under way or paused. */
  prompt(id: string, content: string): void {
    this.runs.get(id)?.stop$.next();
    this.resume(id, reduceChat(this.atRest(id), { type: 'turn_start', turn: 1, prompt: { role: 'user', content } }));
  }

  /** Runs or denies a call that a paused chat waits for. Throws a 409 for any other call. */
  answer(id: string, callId: string, approved: boolean): void {
    const chat = this.atRest(id);
    const call = chat.state.calls[callId];
    if (call?.status !== 'awaiting_approval') throw new ConflictException('This call has been answered already');
    if (approved) return this.resume(id, chat, callId);
    const result = { type: 'tool_result', tool_use_id: callId, content: DENIED, is_error: true } as const;
    this.resume(id, reduceChat(chat, { type: 'tool_end', id: callId, name: call.name, result }));
  }

  /** Takes up a run that failed. Throws a 409 if the last one did not. */
  retry(id: string): void {
    const chat = this.atRest(id);
    if (!chat.state.error) throw new ConflictException('The chat has gone on since it failed');
    this.resume(id, chat);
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

  private resume(id: string, chat: Chat, approvedId?: string): void {
    // A failure to store reaches the request, so the page keeps what the user wrote.
    this.files.write(id, chat);
    const stop$ = new Subject<void>();
    const event$ = this.converse(chat.state, stop$, approvedId).pipe(
      storedRun(chat, (next) => this.files.write(id, next)),
    );
    this.runs.set(id, { event$, stop$ });
    event$.pipe(finalize(() => this.runs.delete(id))).subscribe({ error: (error) => this.logger.error(error) });
  }

  private converse(resume: State, stop: Observable<void>, approvedId?: string): Observable<ClaudeEvent> {
    // An approval is used up, because a gateway may give a later call the same id.
    const approvals = new Set([approvedId]);
    return converse(
      this.transport,
      { model: this.settings.model, max_tokens: 4096, system: 'Answer in plain text, without Markdown.' },
      { resume, stop, tools: TOOLS, approve: (call) => !needsApproval(call) || approvals.delete(call.id) || 'later' },
    ).pipe(errorsAsEvents());
  }
}
