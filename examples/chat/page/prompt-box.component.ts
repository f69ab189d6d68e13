import { DecimalPipe } from '@angular/common';
import {
  afterNextRender,
  ChangeDetectionStrategy,
  Component,
  computed,
  inject,
  input,
  output,
  viewChild,
  type ElementRef,
} from '@angular/core';
import { toSignal } from '@angular/core/rxjs-interop';
import { MAX_PROMPT_LENGTH } from '../shared/chat';
import { UnsentPrompts } from './unsent-prompts';

/** Where a prompt is written. Sending empties it at once, so that the user can type on. */
@Component({
  selector: 'prompt-box',
  changeDetection: ChangeDetectionStrategy.OnPush,
  imports: [DecimalPipe],
  template: `
    @if (isTooLong()) {
      <p class="notice error" role="alert">
        This prompt has {{ typed().length | number }} characters, and the limit is {{ limit | number }}.
      </p>
    }
    <form (submit)="$event.preventDefault(); submit()">
      <textarea
        #box
        rows="1"
        autofocus
        aria-label="Prompt"
        [placeholder]="placeholder()"
        (input)="typed$.next(box.value)"
        (keydown)="sendOnEnter($event)"
      ></textarea>
      <ng-content />
      <button class="primary" [disabled]="isTooLong()">Send</button>
    </form>
  `,
})
export class PromptBox {
  readonly placeholder = input.required<string>();
  readonly sent = output<string>();

  protected readonly typed$ = inject(UnsentPrompts).typed$;
  protected readonly typed = toSignal(this.typed$, { requireSync: true });
  protected readonly limit = MAX_PROMPT_LENGTH;
  protected readonly isTooLong = computed(() => this.typed().length > MAX_PROMPT_LENGTH);
  private readonly box = viewChild.required<ElementRef<HTMLTextAreaElement>>('box');

  constructor() {
    // A [value] binding would wait for the next rendering, and keys pressed before it would join the old text.
    afterNextRender(() => {
      const box = this.box().nativeElement;
      this.typed$.subscribe((text) => {
        if (box.value !== text) box.value = text;
      });
    });
  }

  focus(): void {
    this.box().nativeElement.focus();
  }

  protected sendOnEnter(event: KeyboardEvent): void {
    // Enter also confirms a word in an input method.
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    // A touch keyboard has no other way to start a line.
    if (matchMedia('(pointer: coarse)').matches && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.submit();
  }

  protected submit(): void {
    const text = this.typed();
    if (!text.trim() || this.isTooLong()) return;
    this.typed$.next('');
    this.sent.emit(text);
  }
}
