import { Observable, type Observer, type OperatorFunction, type Subscriber, type Unsubscribable } from 'rxjs';

/** How a stage handles each value. Without an `error` or a `complete` handler, that notification is passed on. */
export type Handlers<In> = Pick<Observer<In>, 'next'> & Partial<Observer<In>>;

/**
 * Builds an operator that uses one subscriber, where a chain of stock operators would pass each value through several.
 * `open` runs once for each subscription, so it can hold that subscription's state. If `next` throws, the output fails
 * with that exception.
 */
export function stage<In, Out>(open: (output: Subscriber<Out>) => Handlers<In>): OperatorFunction<In, Out> {
  return (input$) =>
    new Observable((output) => {
      const handlers = open(output);
      const next = (value: In): void => {
        try {
          handlers.next(value);
        } catch (thrown) {
          output.error(thrown);
        }
      };
      const tied$ = new Observable<In>((input) => {
        // Register the teardown before the source starts, so that unsubscribing also stops a synchronous source.
        output.add(() => release(input));
        return input$.subscribe(input);
      });
      tied$.subscribe({ error: (error) => output.error(error), complete: () => output.complete(), ...handlers, next });
    });
}

function release(input: Unsubscribable): void {
  try {
    input.unsubscribe();
  } catch {
    // The source's outcome is already decided. Throwing here would skip the teardown that lets the run continue.
  }
}
