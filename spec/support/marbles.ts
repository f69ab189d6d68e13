import type { Observable } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';

export const marbles: TestScheduler['run'] = (body) =>
  new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(body);

export const request = { model: 'claude-test', max_tokens: 100, messages: [{ role: 'user', content: 'Hi' }] } as const;

/** Runs an Observable to its end in virtual time. */
export function collect<T>(source$: Observable<T>) {
  const outcome = { values: [] as T[], error: undefined, completed: false };
  marbles(() => {
    source$.subscribe({
      next: (value) => outcome.values.push(value),
      error: (error) => (outcome.error = error),
      complete: () => (outcome.completed = true),
    });
  });
  return outcome;
}

export function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}
