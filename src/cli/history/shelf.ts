import type { Observable } from 'rxjs';
import type { Step } from '../../conversation/step.js';
import type { Flags } from '../flags.js';
import { isTerminal } from '../screen.js';
import { openHistory } from './file.js';
import type { Saved } from './format.js';
import { keepHistory } from './keep.js';
import { readLast, startEntry } from './store.js';

/** Where a conversation comes from, and where it is kept. Saving fails if the file of `--history` cannot be written. */
export interface Shelf {
  /** The conversation so far, if there is one. */
  readonly saved?: Saved;
  readonly save: (conversation: Saved) => void;
  /** Saves a run as it goes. */
  readonly keep: (step$: Observable<Step>, settings: Omit<Saved, 'messages'>) => Observable<unknown> | [];
}

/** The file of `--history` and the store, as far as the flags and the kind of output ask for them. */
export async function openShelf(flags: Flags, readOnly = false): Promise<Shelf> {
  const file = flags.history ? await openHistory(flags.history, readOnly) : undefined;
  const last = flags.continue ? readLast() : undefined;
  const store = isTerminal('stdout') && !flags['no-save'] ? startEntry(last?.entry) : undefined;
  const save = (conversation: Saved): void => {
    store?.(conversation);
    file?.save(conversation);
  };
  return {
    saved: (file ?? last)?.saved,
    save,
    keep: (step$, settings) => (file || store ? keepHistory(step$, (messages) => save({ ...settings, messages })) : []),
  };
}
