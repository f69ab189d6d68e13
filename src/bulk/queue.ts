import { asyncScheduler, Observable, timer, type Subscriber, type Subscription } from 'rxjs';
import { dueAt, unknownPace, type Pace } from './pace.js';

/** The requests that wait, in a lane for each model. */
export interface Queue {
  /** Emits once, when it is the turn of this `place`. Lower places go first, and unsubscribing leaves the queue. */
  readonly turn: (model: string, place: number) => Observable<Pace>;
  /** Changes what is known of a model, and so when its next turn comes. */
  readonly learn: (model: string, change: (pace: Pace) => Pace) => void;
  /** Gives no turn in any lane before `time`. */
  readonly holdUntil: (time: number) => void;
}

interface Lane {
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
  const lanes = new Map<string, Lane>();
  let heldUntil = -Infinity;
  let alarm: Subscription | undefined;
  let serving = false;

  const laneOf = (model: string): Lane => {
    const lane = lanes.get(model) ?? { pace: unknownPace(asyncScheduler.now()), waiting: [] };
    lanes.set(model, lane);
    return lane;
  };

  const waitMs = ({ pace }: Lane): number => Math.max(Math.max(dueAt(pace), heldUntil) - asyncScheduler.now(), 0);

  const nextLane = (): Lane | undefined =>
    [...lanes.values()]
      .filter(hasWaiter)
      .sort((one, other) => waitMs(one) - waitMs(other) || one.waiting[0]!.place - other.waiting[0]!.place)[0];

  const serve = (): void => {
    // A turn may be answered at once, which calls this again. The loop that is running will see what changed.
    if (serving) return;
    serving = true;
    alarm?.unsubscribe();
    let lane = nextLane();
    for (; lane && waitMs(lane) === 0; lane = nextLane()) {
      const { subscriber } = lane.waiting.shift()!;
      subscriber.next(lane.pace);
      subscriber.complete();
    }
    if (lane) alarm = timer(Math.min(Math.ceil(waitMs(lane)), LONGEST_TIMER_MS)).subscribe(serve);
    serving = false;
  };

  return {
    turn: (model, place) =>
      new Observable((subscriber) => {
        const { waiting } = laneOf(model);
        const before = waiting.findLastIndex((waiter) => waiter.place < place);
        waiting.splice(before + 1, 0, { place, subscriber });
        serve();
        return serve;
      }),
    learn: (model, change) => {
      const lane = laneOf(model);
      lane.pace = change(lane.pace);
      serve();
    },
    holdUntil: (time) => {
      heldUntil = Math.max(heldUntil, time);
    },
  };
}

/** Waiters that have unsubscribed are dropped when they reach the front, which saves a search for each one. */
function hasWaiter({ waiting }: Lane): boolean {
  const first = waiting.findIndex(({ subscriber }) => !subscriber.closed);
  waiting.splice(0, first < 0 ? waiting.length : first);
  return first >= 0;
}
