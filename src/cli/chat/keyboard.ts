import type { Completer, Interface, Key } from 'node:readline';
import {
  BehaviorSubject,
  connect,
  debounceTime,
  filter,
  fromEvent,
  last,
  map,
  merge,
  scan,
  takeUntil,
  tap,
  type MonoTypeOperatorFunction,
  type Observable,
} from 'rxjs';
import { takeLine } from '../approval.js';
import { endLine, ERASE_LINE, note } from '../screen.js';
import { edit, NO_DRAFT, type Draft, type Stroke } from './draft.js';

/** The user's side of a chat. */
export interface Keyboard {
  readonly reader: Interface;
  /** What the user submits. Completes at Ctrl-D. */
  readonly message$: Observable<string>;
  /** Ctrl-C. */
  readonly stop$: Observable<unknown>;
  /** Does `work`, and then, if the chat `goesOn`, invites the user to type again. */
  readonly whileBusy: <Result>(work: () => Promise<Result>, goesOn: (result: Result) => boolean) => Promise<Result>;
}

/** No one types a line this quickly, so in a terminal that does not mark pastes, lines this close are one. */
const PASTE_GAP_MS = 30;
const [MARK_PASTES, UNMARK_PASTES] = ['\x1b[?2004h', '\x1b[?2004l'];

/** Takes over the terminal. It stays raw during replies too, so that Ctrl-C does not kill the processes of tools. */
export function openKeyboard(completer: Completer): Keyboard {
  // Not imported, because a plain run would pay for loading it.
  const { createInterface } = process.getBuiltinModule('node:readline');
  const reader = createInterface({ input: process.stdin, output: process.stderr, prompt: '', completer });
  const busy$ = new BehaviorSubject(false);
  const close$ = fromEvent(reader, 'close');
  const whileIdle = <Value>(): MonoTypeOperatorFunction<Value> => filter(() => !busy$.value);

  if (reader.terminal) {
    process.stderr.write(MARK_PASTES);
    process.once('exit', () => process.stderr.write(UNMARK_PASTES));
  }

  const discard$ = fromEvent(reader, 'SIGINT').pipe(
    whileIdle(),
    map((): Stroke => ({ type: 'discard', midLine: takeLine(reader) !== '' })),
  );
  const wake$ = merge(busy$, fromEvent(reader, 'SIGTSTP').pipe(tap(suspend))).pipe(
    map((): Stroke => ({ type: 'wake' })),
  );
  const message$ = merge(typing(reader), discard$, wake$).pipe(
    takeUntil(close$.pipe(tap(() => busy$.value || process.stderr.write('\n')))),
    scan(edit, NO_DRAFT),
    tap((draft) => invite(reader, draft, busy$.value)),
    // A line may have been entered just before Ctrl-D.
    connect((draft$) => merge(draft$, draft$.pipe(last(), map(atClose)))),
    map(({ message }) => message),
    filter(Boolean),
  );

  const whileBusy: Keyboard['whileBusy'] = async (work, goesOn) => {
    busy$.next(true);
    if (reader.terminal) process.stderr.write(ERASE_LINE);
    const result = await work();
    endLine();
    if (goesOn(result)) busy$.next(false);
    return result;
  };

  return { reader, message$, stop$: merge(fromEvent(reader, 'SIGINT'), fromEvent(process, 'SIGINT')), whileBusy };
}

function typing(reader: Interface): Observable<Stroke> {
  const line$ = fromEvent(reader, 'line', String);
  const paste$ = fromEvent(process.stdin, 'keypress', (_: unknown, { name }: Key) => name).pipe(
    filter((name) => name === 'paste-start' || name === 'paste-end'),
  );
  return merge<Stroke[]>(
    line$.pipe(map((text) => ({ type: 'line', text }))),
    paste$.pipe(map((name) => ({ type: 'paste', begins: name === 'paste-start' }))),
    line$.pipe(
      debounceTime(PASTE_GAP_MS),
      map(() => ({ type: 'pause', midLine: reader.line !== '' })),
    ),
  );
}

const atClose = (draft: Draft): Draft => edit(draft, { type: 'pause', midLine: false });

/** Shows the sign that asks for a message or for its next line, if it is the user's turn. */
function invite(reader: Interface, { text, message, arriving, nothingToDiscard }: Draft, busy: boolean): void {
  if (busy || message || arriving) return reader.setPrompt('');
  if (nothingToDiscard) note('(Ctrl-D leaves)');
  reader.setPrompt(text === undefined ? '> ' : '… ');
  reader.prompt(true);
}

/** Ctrl-Z, which a raw terminal does not act on. Returns after `fg`. */
function suspend(): void {
  endLine();
  process.stderr.write(UNMARK_PASTES);
  process.stdin.setRawMode(false);
  // The whole job, as the terminal would: the shell also waits for a wrapper such as npx, and for the rest of a pipeline.
  process.kill(0, 'SIGTSTP');
  process.stdin.setRawMode(true);
  process.stderr.write(MARK_PASTES);
}
