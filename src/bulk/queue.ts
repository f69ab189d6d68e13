import { asyncScheduler, Observable, timer, type Subscriber, type Subscription } from 'rxjs';
import { dueAt, unknownPace, type Pace } from './pace.js';

/** The requests that wait, in a line for each model. */
export interface Queue {
  /** Emits once, when it is the turn of this `place`. Lower places go first, and unsubscribing leaves the line. */
  readonly turn: (model: string, place: number) => Observable<Pace>;
  /** Changes what is known of a model, and so when its next turn comes. */
  readonly learn: (model: string, change: (pace: Pace) => Pace) => void;
  /** Gives no turn in any line before `time`. */
  readonly holdUntil: (time: number) => void;
}

interface Line {
  pace: Pace;
  readonly waiting: Waiter[];
}

interface Waiter {
  readonly place: number;
  readonly subscriber: Subscriber<Pace>;
}

/** The longest wait that a timer can hold; a longer one would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** An empty queue. It has a timer only while someone waits. */
export function createQueue(): Queue {
  const lines = new Map<string, Line>();
  let heldUntil = -Infinity;
  let alarm: Subscription | undefined;
  let serving = false;

  const lineOf = (model: string): Line => {
    const line = lines.get(model) ?? { pace: unknownPace(asyncScheduler.now()), waiting: [] };
    lines.set(model, line);
    return line;
  };

  const waitMs = ({ pace }: Line): number => Math.max(Math.max(dueAt(pace), heldUntil) - asyncScheduler.now(), 0);

  const nextLine = (): Line | undefined =>
    [...lines.values()]
      .filter(hasWaiter)
      .sort((one, other) => waitMs(one) - waitMs(other) || one.waiting[0]!.place - other.waiting[0]!.place)[0];

  const serve = (): void => {
    // A turn may be answered at once, which calls this again. The loop that is running will see what changed.
    if (serving) return;
    serving = true;
    alarm?.unsubscribe();
    let line = nextLine();
    for (; line && waitMs(line) === 0; line = nextLine()) {
      const { subscriber } = line.waiting.shift()!;
      subscriber.next(line.pace);
      subscriber.complete();
    }
    if (line) alarm = timer(Math.min(Math.ceil(waitMs(line)), LONGEST_TIMER_MS)).subscribe(serve);
    serving = false;
  };

  return {
    turn: (model, place) =>
      new Observable((subscriber) => {
        const { waiting } = lineOf(model);
        const before = waiting.findLastIndex((waiter) => waiter.place < place);
        waiting.splice(before + 1, 0, { place, subscriber });
        serve();
        return serve;
      }),
    learn: (model, change) => {
      const line = lineOf(model);
      line.pace = change(line.pace);
      serve();
    },
    holdUntil: (time) => {
      heldUntil = Math.max(heldUntil, time);
    },
  };
}

/** Those who left are dropped when they reach the front, which spares a search for each of them. */
function hasWaiter({ waiting }: Line): boolean {
  const first = waiting.findIndex(({ subscriber }) => !subscriber.closed);
  waiting.splice(0, first < 0 ? waiting.length : first);
  return first >= 0;
}
