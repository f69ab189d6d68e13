import { AsyncPipe, DecimalPipe } from '@angular/common';
import {
  afterEveryRender,
  afterRenderEffect,
  ChangeDetectionStrategy,
  Component,
  computed,
  ElementRef,
  inject,
  viewChild,
  viewChildren,
} from '@angular/core';
import { ChatStore } from './chat.store';
import { RunEnding } from './ending.component';
import { PromptBox } from './prompt-box.component';
import { RetryNotice } from './retry-notice.component';
import { ToolCallCard } from './tool-call.component';
import { transcript } from './transcript';
import { UnsentPrompts } from './unsent-prompts';

/** The whole page. Text from the model and the tools reaches it by text bindings alone, so it is never read as HTML. */
@Component({
  selector: 'chat-page',
  changeDetection: ChangeDetectionStrategy.OnPush,
  imports: [AsyncPipe, DecimalPipe, PromptBox, RetryNotice, RunEnding, ToolCallCard],
  host: { '(click)': 'returnFocus($event)', '(focusin)': 'focused = $event.target', '(pointerdown)': 'focused = null' },
  templateUrl: './chat-page.component.html',
})
export class ChatPage {
  protected readonly store = inject(ChatStore);
  protected readonly pending$ = inject(UnsentPrompts).pending$;
  /** What the user last gave the focus to, unless a click or a tap has moved it since. */
  protected focused: EventTarget | null = null;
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
    // A question never takes the focus: the user may be about to type.
    afterRenderEffect(() => this.question()?.scrollIntoView());
    // A button can vanish while it has the focus, as Stop does when the answer ends.
    afterEveryRender(() => {
      if (this.focused instanceof Node && !this.focused.isConnected) this.box().focus();
    });
  }

  protected send(prompt: string): void {
    // In a reversed column, 0 is the end.
    this.scroller().nativeElement.scrollTop = 0;
    this.store.send(prompt);
  }

  /** After a button is pressed, the user can type on. Not after a tap, where that would open the touch keyboard. */
  protected returnFocus(event: MouseEvent): void {
    if (!(event.target instanceof HTMLButtonElement)) return;
    if (event instanceof PointerEvent && event.pointerType === 'touch') this.focused = null;
    else this.box().focus();
  }
}

/** The second half of a double click would repeat the action, or press whichever button has taken the first's place. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}
