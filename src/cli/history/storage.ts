import { connect, identity, ignoreElements, merge, tap, type Observable } from 'rxjs';
import type { Flags } from '../flags.js';
import { isTerminal, note } from '../screen.js';
import { PendingBackups } from './backup.js';
import { findToContinue } from './find.js';
import { openHistory } from './file.js';
import type { Saved } from './format.js';
import { keepHistory } from './keep.js';
import { startEntry } from './store.js';
import { withholdUnansweredMends, type SafeStep } from './unanswered-mends.js';

/** Loads and saves one conversation. Saving throws if the file of `--history` cannot be written. */
export interface Storage {
  /** The conversation so far, if there is one. */
  readonly saved?: Saved;
  readonly save: (conversation: Saved) => void;
  /** What must reach the disk before this conversation is next saved, to whichever file. */
  readonly backups: PendingBackups;
  /** Saves a run as it goes, and emits its steps with the states that the conversation may go on from. */
  readonly keep: (step$: Observable<SafeStep>, settings: Omit<Saved, 'messages'>) => Observable<SafeStep>;
}

/** Opens the file of `--history` if there is one, and the store if the run is on a terminal or has `--save`. */
export async function openStorage(flags: Flags, readOnly = false): Promise<Storage> {
  const file = flags.history ? await openHistory(flags.history, readOnly) : undefined;
  const last = flags.continue || flags.resume ? findToContinue(flags.resume) : undefined;
  const store = (flags.save || isTerminal('stdout')) && !flags['no-save'] ? startEntry(last) : undefined;
  if (last && !store && !readOnly && !flags['no-save'] && isTerminal('stderr')) {
    note('claude-rx: This answer will not be saved, because stdout is not a terminal. To save it, give --save.');
  }
  const backups = new PendingBackups();

  const save = (conversation: Saved): void => {
    try {
      // First, so that the backups lie beside the file that the user named.
      file?.save(conversation, backups);
    } finally {
      store?.(conversation, backups);
    }
  };

  const keep: Storage['keep'] = (step$, settings) => {
    const saveRun = (safe$: Observable<SafeStep>): Observable<never> =>
      keepHistory(safe$, (messages) => save({ ...settings, messages })).pipe(ignoreElements());
    return step$.pipe(
      withholdUnansweredMends(),
      tap(({ beforeMend }) => beforeMend && backups.add({ ...settings, messages: beforeMend })),
      tap(reportDroppedMend),
      file || store ? connect((safe$) => merge(saveRun(safe$), safe$)) : identity,
    );
  };

  return { saved: (file ?? last)?.saved, save, backups, keep };
}

function reportDroppedMend({ event, withholdsMend }: SafeStep): void {
  if (withholdsMend && (event.type === 'done' || event.type === 'error')) {
    note('claude-rx: The mend got no complete answer, so the history keeps neither the mend nor its reply.');
  }
}
