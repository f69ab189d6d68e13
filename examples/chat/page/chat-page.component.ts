import { DecimalPipe } from '@angular/common';
import {
  afterRenderEffect,
  ChangeDetectionStrategy,
  Component,
  computed,
  ElementRef,
  inject,
  untracked,
  viewChild,
  viewChildren,
} from '@angular/core';
import { ChatStore } from './chat.store';
import { RunEnding } from './ending.component';
import { PromptBox } from './prompt-box.component';
import { ToolCallCard } from './tool-call.component';
import { transcript } from './transcript';

/** The whole page. Text from the model and the tools reaches it by text bindings alone, so it is never read as HTML. */
@Component({
  selector: 'chat-page',
  changeDetection: ChangeDetectionStrategy.OnPush,
  imports: [DecimalPipe, PromptBox, RunEnding, ToolCallCard],
  host: { '(click)': 'returnFocus($event)' },
  templateUrl: './chat-page.component.html',
})
export class ChatPage {
  protected readonly store = inject(ChatStore);
  protected readonly isPaused = computed(() => this.store.state().reason === 'paused');
  protected readonly entries = computed(() => {
    const chat = this.store.chat();
    return chat && transcript(chat, this.store.partialCall());
  });
  private readonly box = viewChild.required(PromptBox);
  private readonly scroller = viewChild.required<ElementRef<HTMLElement>>('scroller');
  private readonly cards = viewChildren(ToolCallCard);
  private readonly question = computed(() => this.cards().find((card) => card.asks()));

  constructor() {
    inject<ElementRef<HTMLElement>>(ElementRef).nativeElement.addEventListener('click', ignoreRepeat, {
      capture: true,
    });
    afterRenderEffect(() => {
      const question = this.question();
      if (!untracked(() => this.box().hasDraft())) question?.focus();
    });
  }

  protected readonly send = (prompt: string): Promise<boolean> => {
    // In a reversed column, 0 is the end.
    this.scroller().nativeElement.scrollTop = 0;
    return this.store.send(prompt);
  };

  /** Most buttons go away once pressed, and would take the focus with them. After a tap, it would open the keyboard. */
  protected returnFocus(event: MouseEvent): void {
    const isTap = event instanceof PointerEvent && event.pointerType === 'touch';
    if (event.target instanceof HTMLButtonElement && !isTap) this.box().focus();
  }
}

/** The second half of a double click would repeat the action, or press whichever button has taken the first's place. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}
