import { existsSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { filter, tap, type Observable } from 'rxjs';
import {
  ClaudeError,
  initialState,
  ofType,
  reduce,
  toMessages,
  type ChatRequest,
  type ClaudeEvent,
  type State,
} from '../node.js';
import { causeOf, wrongUse } from './failure.js';
import { claim, scratchPath } from './history-claim.js';
import { formatHistory, parseHistory, type Saved } from './history-format.js';

/** An open history file. */
export interface HistoryFile {
  /** The conversation so far, if there is one. */
  readonly saved?: Saved;
  /** Saves after each finished reply and each finished call. Fails if it cannot. `event$` must be shared. */
  readonly keep: (event$: Observable<ClaudeEvent>, request: ChatRequest) => Observable<unknown>;
}

/** Reads the history at `path`, which need not exist yet, and claims it for this run unless it is `readOnly`. */
export async function openHistory(path: string, readOnly?: boolean): Promise<HistoryFile> {
  let file: string;
  let known: Buffer;
  try {
    // Renaming over a link would replace the link, and over a device the device.
    file = existsSync(path) ? realpathSync(path) : path;
    if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) throw new Error('it is not a regular file');
    if (!readOnly) await claim(file);
    known = contentsOf(file);
  } catch (error) {
    throw error instanceof ClaudeError ? error : wrongUse(`Cannot use ${path} as a history: ${causeOf(error)}.`);
  }

  const save = (conversation: Saved): void => {
    const bytes = Buffer.from(formatHistory(conversation));
    const temporary = scratchPath(file, 'tmp');
    try {
      writeFileSync(temporary, bytes, { mode: 0o600, flush: true });
      // The claim binds neither an editor nor a run in another container.
      if (!contentsOf(file).equals(known)) {
        const copy = `${file}.conflict-${Date.now()}`;
        renameSync(temporary, copy);
        throw new Error(`something else changed it, so this conversation is in ${copy}`);
      }
      renameSync(temporary, file);
      known = bytes;
    } catch (error) {
      rmSync(temporary, { force: true });
      throw new ClaudeError('unknown', `Cannot save ${path}: ${causeOf(error)}.`);
    }
  };

  return {
    saved: parseHistory(known, path),
    keep: (event$, { model, system }) => {
      let state = initialState;
      return event$.pipe(
        tap((event) => (state = reduce(state, event))),
        ofType('turn_end', 'tool_end', 'error'),
        // The reducer may have replaced results that were saved and then refused.
        filter((event) => event.type !== 'error' || endsInResults(state)),
        tap(() => save({ model, system, messages: toMessages(state) })),
      );
    },
  };
}

function endsInResults({ messages }: State): boolean {
  const content = messages.at(-1)?.content;
  return typeof content === 'object' && content[0]?.type === 'tool_result';
}

function contentsOf(file: string): Buffer {
  return existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
}
