import { defer, mergeMap, Observable, type MonoTypeOperatorFunction, type OperatorFunction } from 'rxjs';
import { stage } from './stage.js';

/**
 * A function that runs each task at once, or right after the task that is running. It does the job of
 * `queueScheduler`, whose one queue the host app shares.
 */
function taskQueue(): (task: () => void) => void {
  const waiting: (() => void)[] = [];
  let running = false;
  return (task) => {
    if (running) {
      waiting.push(task);
      return;
    }
    running = true;
    try {
      task();
      while (waiting.length > 0) for (const next of waiting.splice(0)) next();
    } finally {
      running = false;
    }
  };
}

/** Holds back what a handler causes until that handler has returned, so that no value overtakes an earlier one. */
export function inOrder<T>(): MonoTypeOperatorFunction<T> {
  return stage((output) => {
    const enqueue = taskQueue();
    return {
      next: (value) => enqueue(() => output.next(value)),
      error: (error: unknown) => enqueue(() => output.error(error)),
      complete: () => enqueue(() => output.complete()),
    };
  });
}

/** `mergeMap`, but it works off its backlog in a loop. The original recurses, and a long backlog overflows the stack. */
export function queueMap<In, Out>(project: (value: In) => Observable<Out>, concurrency = 1): OperatorFunction<In, Out> {
  return (source$) =>
    defer(() => {
      const enqueue = taskQueue();
      const start = (value: In): Observable<Out> =>
        new Observable((subscriber) => {
          enqueue(() => {
            if (!subscriber.closed) project(value).subscribe(subscriber);
          });
        });
      return source$.pipe(mergeMap(start, concurrency));
    });
}
