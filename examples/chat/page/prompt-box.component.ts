import { DecimalPipe } from '@angular/common';
import {
  afterRenderEffect,
  ChangeDetectionStrategy,
  Component,
  computed,
  inject,
  input,
  signal,
  viewChild,
  type ElementRef,
} from '@angular/core';
import { MAX_PROMPT_LENGTH } from '../shared/chat';
import { CURRENT_CHAT } from './chat-id';
import { storedDraft } from './draft';

/** Where a prompt is written. Its text stays until the server has taken it. */
@Component({
  selector: 'prompt-box',
  changeDetection: ChangeDetectionStrategy.OnPush,
  imports: [DecimalPipe],
  template: `
    @if (isTooLong()) {
      <p class="notice error" role="alert">
        This prompt has {{ draft().length | number }} characters, and the limit is {{ limit | number }}.
      </p>
    }
    <form (submit)="$event.preventDefault(); submit()">
      <textarea
        #box
        rows="1"
        autofocus
        aria-label="Prompt"
        [placeholder]="placeholder()"
        (input)="draft.set(box.value)"
        (keydown)="sendOnEnter($event)"
      ></textarea>
      <ng-content />
      <button class="primary" [disabled]="isTooLong()">Send</button>
    </form>
  `,
})
export class PromptBox {
  readonly placeholder = input.required<string>();
  /** Sends a prompt, and resolves to whether it was taken. */
  readonly send = input.required<(text: string) => Promise<boolean>>();

  protected readonly draft = storedDraft(`draft:${inject(CURRENT_CHAT)}`);
  protected readonly limit = MAX_PROMPT_LENGTH;
  protected readonly isTooLong = computed(() => this.draft().length > MAX_PROMPT_LENGTH);
  private readonly isSending = signal(false);
  private readonly box = viewChild.required<ElementRef<HTMLTextAreaElement>>('box');

  constructor() {
    // A [value] binding would miss a text that is typed and sent between two renderings.
    afterRenderEffect(() => {
      const box = this.box().nativeElement;
      if (box.value !== this.draft()) box.value = this.draft();
    });
  }

  /** Whether the user has written something that is not on its way. */
  hasDraft(): boolean {
    return this.draft() !== '' && !this.isSending();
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
    void this.submit();
  }

  protected async submit(): Promise<void> {
    const text = this.draft();
    if (!text.trim() || this.isTooLong() || this.isSending()) return;
    this.isSending.set(true);
    const taken = await this.send()(text);
    this.isSending.set(false);
    // The user may have typed on in the meantime.
    if (taken) this.draft.update((draft) => (draft.startsWith(text) ? draft.slice(text.length) : draft));
  }
}
