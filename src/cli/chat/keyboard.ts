import type { Interface, Key } from 'node:readline';
import { debounceTime, endWith, filter, fromEvent, map, merge, takeUntil, tap, type Observable } from 'rxjs';
import { endLine, note } from '../screen.js';

/** The user's side of a chat. */
export interface Keyboard {
  readonly reader: Interface;
  /** What the user submits. Completes at Ctrl-D. */
  readonly prompt$: Observable<string>;
  /** Ctrl-C during a reply. */
  readonly stop$: Observable<unknown>;
  /** Says that a reply has begun or ended. While idle, the user is invited to type. */
  readonly setBusy: (busy: boolean) => void;
}

/** No one types a line this quickly, so in a terminal that does not mark pastes, lines this close are one. */
const PASTE_GAP_MS = 30;
const [MARK_PASTES, UNMARK_PASTES] = ['\x1b[?2004h', '\x1b[?2004l'];

/** Takes over the terminal. It stays raw during replies too, so that Ctrl-C does not kill the processes of tools. */
export function openKeyboard(): Keyboard {
  // Not imported, because a plain run would pay for loading it.
  const { createInterface } = process.getBuiltinModule('node:readline');
  const reader = createInterface({ input: process.stdin, output: process.stderr, prompt: '' });
  const pending: string[] = [];
  let [busy, closed, pasting, entered] = [false, false, false, false];

  const invite = (): void => {
    if (closed) return;
    reader.setPrompt(busy ? '' : pending.length > 0 ? '… ' : '> ');
    if (!busy) reader.prompt(true);
  };

  if (reader.terminal) {
    process.stderr.write(MARK_PASTES);
    process.once('exit', () => process.stderr.write(UNMARK_PASTES));
  }
  process.stdin.on('keypress', (_: unknown, { name }: Key) => {
    if (name?.startsWith('paste-')) pasting = name === 'paste-start';
  });
  reader.once('close', () => {
    closed = true;
    if (!busy) process.stderr.write('\n');
  });
  reader.on('SIGINT', () => {
    if (busy) return;
    const discarded = [...pending.splice(0), ...takeLine(reader)];
    if (discarded.length === 0) note('(Ctrl-D leaves)');
    invite();
  });

  const prompt$ = fromEvent(reader, 'line', String).pipe(
    tap((line) => {
      pending.push(line);
      entered = !pasting;
      reader.setPrompt('');
    }),
    debounceTime(PASTE_GAP_MS),
    takeUntil(fromEvent(reader, 'close')),
    endWith(''),
    // A paste is sent by the Enter that follows it, so that the user can add a question.
    map(() => (entered && (closed || reader.line === '') ? pending.splice(0).join('\n').trimEnd() : '')),
    tap((prompt) => prompt || invite()),
    filter(Boolean),
  );

  const setBusy = (now: boolean): void => {
    busy = now;
    if (!busy) endLine();
    invite();
  };

  note('Enter sends. Ctrl-C stops a reply. Ctrl-D leaves.');
  invite();
  return { reader, prompt$, stop$: merge(fromEvent(reader, 'SIGINT'), fromEvent(process, 'SIGINT')), setBusy };
}

/** Empties the line that is being typed, and returns what it held. */
export function takeLine(reader: Interface): string {
  const { line } = reader;
  if (line) for (const name of ['e', 'u']) reader.write(null, { ctrl: true, name });
  return line;
}
