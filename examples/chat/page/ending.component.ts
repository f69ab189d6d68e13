import { ChangeDetectionStrategy, Component, computed, input, output } from '@angular/core';
import type { Ending } from '../shared/chat';
import { withStatus } from './error-text';

const REASONS = new Map([
  ['stopped', 'Stopped.'],
  ['max_tokens', 'This answer is cut off: it reached the limit on its length.'],
  ['model_context_window_exceeded', 'This answer is cut off: the chat is too long for the model. Start a new chat.'],
  ['max_turns', 'This answer is unfinished: it reached the limit on rounds of tool calls.'],
  ['refusal', 'The model declined to answer.'],
]);

/** Marks the place where a run ended without a whole answer. */
@Component({
  selector: 'run-ending',
  changeDetection: ChangeDetectionStrategy.OnPush,
  host: { class: 'notice', '[class.error]': '!!ending().error', '[attr.role]': 'role()' },
  template: `
    <p>{{ explanation() }}</p>
    @if (ending().error && isLatest()) {
      <button (click)="retried.emit()">Try again</button>
    }
  `,
})
export class RunEnding {
  readonly ending = input.required<Ending>();
  readonly isLatest = input.required<boolean>();
  readonly retried = output<void>();

  /** Only the latest ending is announced to a screen reader. */
  protected readonly role = computed(() => {
    if (!this.isLatest()) return null;
    return this.ending().error ? 'alert' : 'status';
  });
  protected readonly explanation = computed(() => {
    const { reason = '', error } = this.ending();
    if (!error) return REASONS.get(reason) ?? 'This answer ended early.';
    return `The answer failed before it was complete. ${withStatus(error)}`;
  });
}
