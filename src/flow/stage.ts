import { Observable, type Observer, type OperatorFunction, type Subscriber, type Unsubscribable } from 'rxjs';

/** What a stage does with each value, and with either end if that is not to pass on as it is. */
export type Handlers<In> = Pick<Observer<In>, 'next'> & Partial<Observer<In>>;

/**
 * An operator that costs a value one subscriber, where stock operators would take several. `open` runs for each
 * subscription and holds its state. What `next` throws becomes the error.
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
        // Tied to the output before the source starts, so that a synchronous source can be stopped too.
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
    // Its outcome is settled, and an exception here would skip the teardown that lets the run go on.
  }
}
