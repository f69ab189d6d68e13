import { ChangeDetectionStrategy, Component, computed, input, output } from '@angular/core';
import type { ShownCall } from './transcript';

/** One tool call: its input, its status, and the question when it needs approval. */
@Component({
  selector: 'tool-call',
  changeDetection: ChangeDetectionStrategy.OnPush,
  host: { role: 'group', '[attr.aria-label]': 'call().name', '[attr.data-status]': 'call().status' },
  template: `
    <div class="heading">
      <code>{{ call().name }}</code>
      <span class="status">{{ call().status.replace('_', ' ') }}</span>
    </div>
    <dl>
      @for (field of fields(); track field.name) {
        <dt>{{ field.name }}</dt>
        <dd>{{ field.value }}</dd>
      }
    </dl>
    @if (call().status === 'awaiting_approval') {
      <div class="outcome approval">
        <span>Allow this call?</span>
        <button (click)="answered.emit(false)">Deny</button>
        <button class="primary" (click)="answered.emit(true)">Approve</button>
      </div>
    } @else if (outcome()) {
      <div class="outcome">{{ outcome() }}</div>
    }
  `,
})
export class ToolCallCard {
  readonly call = input.required<ShownCall>();
  readonly answered = output<boolean>();

  protected readonly fields = computed(() =>
    Object.entries(this.call().input).map(([name, value]) => ({ name, value: asText(value) })),
  );
  protected readonly outcome = computed(() => {
    const { status, progress, result } = this.call();
    return asText(status === 'running' ? progress : result?.content);
  });
}

function asText(value: unknown = ''): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}
