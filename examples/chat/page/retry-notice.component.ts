import { ChangeDetectionStrategy, Component, computed, input } from '@angular/core';
import { toObservable, toSignal } from '@angular/core/rxjs-interop';
import type { EventOf } from 'claude-rx';
import { map, switchMap, takeWhile, timer, type Observable } from 'rxjs';
import { asSentence } from './error-text';

const TICK_MS = 200;

/** Says why a request failed, and counts down to its retry. A screen reader does not announce each tick of a timer. */
@Component({
  selector: 'retry-notice',
  changeDetection: ChangeDetectionStrategy.OnPush,
  host: { class: 'notice warning', role: 'status' },
  template: `
    <p>
      {{ cause() }} Retry {{ retry().attempt }}
      <span role="timer">{{ seconds() === 0 ? 'is under way' : 'in ' + (seconds() ?? '…') + ' s' }}.</span>
    </p>
  `,
})
export class RetryNotice {
  readonly retry = input.required<EventOf<'retry'>>();

  protected readonly cause = computed(() => asSentence(this.retry().error.message));
  protected readonly seconds = toSignal(toObservable(this.retry).pipe(switchMap(({ delayMs }) => countDown(delayMs))));
}

/** The whole seconds that are left, down to 0. It reads the clock, because timers are slowed in a hidden tab. */
function countDown(delayMs: number): Observable<number> {
  const due = Date.now() + delayMs;
  return timer(0, TICK_MS).pipe(
    map(() => Math.max(0, Math.ceil((due - Date.now()) / 1000))),
    takeWhile((seconds) => seconds > 0, true),
  );
}
