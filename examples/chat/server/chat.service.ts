import { ConflictException, Inject, Injectable, NotFoundException } from '@nestjs/common';
import { chat, type ClaudeEvent, type ToolCall, type Transport } from 'claude-rx';
import { defer, filter, finalize, map, Subject, type Observable } from 'rxjs';
import { SETTINGS, type Settings } from './settings.js';
import { needsApproval, TOOLS } from './tools.js';

/** The injection token of the `Transport`, which alone holds the key. */
export const TRANSPORT = Symbol('transport');

/** What a tab feeds into its chat. */
export class Controls {
  readonly prompt$ = new Subject<string>();
  readonly stop$ = new Subject<void>();
  readonly approval$ = new Subject<{ readonly callId: string; readonly approved: boolean }>();
}

/** Runs one chat for each open tab. */
@Injectable()
export class ChatService {
  private readonly open = new Map<string, Controls>();

  constructor(
    @Inject(TRANSPORT) private readonly transport: Transport,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  /** The events of a new chat. Unsubscribing closes its upstream request, stops its tools and forgets it. */
  events(id: string): Observable<ClaudeEvent> {
    return defer(() => {
      if (this.open.has(id)) throw new ConflictException('This chat is open already');
      const controls = new Controls();
      this.open.set(id, controls);
      return this.run(controls).pipe(finalize(() => this.open.delete(id)));
    });
  }

  /** The controls of an open chat. Throws a 404 for any other. */
  controls(id: string): Controls {
    const controls = this.open.get(id);
    if (!controls) throw new NotFoundException('This chat is not open');
    return controls;
  }

  private run({ prompt$, stop$, approval$ }: Controls): Observable<ClaudeEvent> {
    const ask = ({ id }: ToolCall): Observable<boolean> =>
      approval$.pipe(
        filter(({ callId }) => callId === id),
        map(({ approved }) => approved),
      );

    return prompt$.pipe(
      chat(
        this.transport,
        { model: this.settings.model, max_tokens: 4096, system: 'Answer in plain text, without Markdown.' },
        { tools: TOOLS, approve: (call) => !needsApproval(call) || ask(call), stop: stop$, whenBusy: 'interrupt' },
      ),
    );
  }
}
