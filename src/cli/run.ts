import {
  connect,
  fromEvent,
  ignoreElements,
  lastValueFrom,
  map,
  merge,
  of,
  startWith,
  tap,
  withLatestFrom,
  type Observable,
} from 'rxjs';
import { chatSteps } from '../conversation/chat.js';
import type { Step } from '../conversation/step.js';
import { createTransport, ofType, type ChatOptions, type ClaudeEvent, type Prompt } from '../node.js';
import { askOnTerminal } from './approval.js';
import { readAttachments } from './attachments.js';
import { dryRun } from './queries/dry-run.js';
import { EXIT, outcomeOf } from './failure.js';
import { count, HELP, type Flags } from './flags.js';
import { openHistory } from './history/file.js';
import { keepHistory } from './history/keep.js';
import { openKeyboard } from './chat/keyboard.js';
import { readPrompt } from './prompt.js';
import { toRequest, toTransportOptions } from './request.js';
import { note, print } from './screen.js';
import { chooseTools } from './tools.js';
import { compileLightly, warmUpClock } from './tuning.js';
import { render } from './views/render.js';

/** Does what the flags ask, and resolves to the exit code. */
export async function run(flags: Flags): Promise<number> {
  if (flags.help || flags.version) {
    print(flags.help ? HELP : `${VERSION}\n`);
    return EXIT.complete;
  }
  const { 'dry-run': dry, history: historyPath, attach } = flags;
  const limits = { maxRetries: count(flags, 'retries', 0), maxTurns: count(flags, 'max-turns', 1) };
  const where = toTransportOptions(flags);
  const transport = createTransport(where);
  const attachments = attach ? await readAttachments(attach) : [];
  const interactive = !flags.words && !flags['no-stdin'] && !dry && process.stdin.isTTY;
  const given = interactive ? '' : await readPrompt(flags);
  // Opened after stdin has ended, so that two runs in one pipeline can share a history.
  const history = historyPath ? await openHistory(historyPath, dry) : undefined;
  const request = await toRequest(flags, history?.saved);
  const options: ChatOptions = { ...limits, tools: await chooseTools(flags) };
  const toPrompt = (text: string, at: number): Prompt =>
    at === 0 && attachments.length > 0 ? [...attachments, { type: 'text', text }] : text;

  if (dry) {
    await dryRun(where, request, options, toPrompt(given, 0));
    return EXIT.complete;
  }

  const keyboard = interactive ? openKeyboard() : undefined;
  const approve = flags.approve ? askOnTerminal(keyboard?.reader) : undefined;
  const stop = keyboard?.stop$ ?? fromEvent(process, 'SIGINT');

  const watch = (step$: Observable<Step>): Observable<number> => {
    const event$ = step$.pipe(map(({ event }) => event));
    const effect$ = merge(
      render(event$, flags),
      history ? keepHistory(step$, (messages) => history.save({ ...request, messages })) : [],
      flags['no-tools'] ? [] : warmUpClock(event$),
    );
    const busy$ = event$.pipe(
      ofType('turn_start', 'done', 'error'),
      tap(({ type }) => keyboard?.setBusy(type === 'turn_start')),
    );
    return merge(effect$.pipe(ignoreElements()), outcomes(event$), busy$.pipe(ignoreElements()));
  };

  const code$ = (keyboard?.prompt$ ?? of(given)).pipe(
    map(toPrompt),
    chatSteps(transport, request, { ...options, approve, stop }),
    connect(watch),
  );
  const finished = lastValueFrom(code$, { defaultValue: EXIT.complete });
  compileLightly();
  const code = await finished;
  return interactive ? EXIT.complete : code;
}

/** Says why a run fell short, and emits its exit code. */
function outcomes(event$: Observable<ClaudeEvent>): Observable<number> {
  const explanation$ = event$.pipe(
    ofType('turn_end'),
    map(({ message }) => (message.stop_details as { explanation?: unknown } | null | undefined)?.explanation),
    startWith(undefined),
  );
  return event$.pipe(
    ofType('done', 'error'),
    withLatestFrom(explanation$, outcomeOf),
    tap(({ line }) => line && note(`claude-rx: ${line}`)),
    map(({ code }) => code),
  );
}
