import { printable } from '../terminal.js';

/** Told before each piece of work: its phase, how many steps of that phase are done, and whose turn it is. */
export type Progress = (phase: string, done: number, total: number, name: string) => void;

const BAR_WIDTH = 20;

/** Shows progress as a bar that redraws itself on a terminal, and as one line a step elsewhere. */
export function progressDisplay(stream: NodeJS.WriteStream): { update: Progress; clear: () => void } {
  let shown = '';
  const clear = (): void => void (stream.isTTY && stream.write('\r\x1b[K'));
  const update: Progress = (phase, done, total, name) => {
    const step = `${phase} ${done + 1}/${total}`;
    if (stream.isTTY) {
      const bar = '#'.repeat(Math.round((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, '-');
      clear();
      stream.write(`[${bar}] ${step}: ${printable(name)}`.slice(0, (stream.columns || 80) - 1));
    } else if (step !== shown) {
      stream.write(`${step}\n`);
    }
    shown = step;
  };
  return { update, clear };
}
