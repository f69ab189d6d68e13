import { DecimalPipe } from '@angular/common';
import { ChangeDetectionStrategy, Component, computed, inject, viewChild, type ElementRef } from '@angular/core';
import { ChatStore } from './chat.store';
import { ToolCallCard } from './tool-call.component';
import { transcript } from './transcript';

/** The whole page. Model text reaches it by interpolation alone, so it is never read as HTML. */
@Component({
  selector: 'chat-page',
  changeDetection: ChangeDetectionStrategy.OnPush,
  imports: [DecimalPipe, ToolCallCard],
  templateUrl: './chat-page.component.html',
})
export class ChatPage {
  protected readonly store = inject(ChatStore);
  protected readonly entries = computed(() => transcript(this.store.state(), this.store.partialCall()));
  private readonly scroller = viewChild.required<ElementRef<HTMLElement>>('scroller');

  protected send(prompt: string): void {
    this.store.send(prompt);
    // In a reversed column, 0 is the end.
    this.scroller().nativeElement.scrollTop = 0;
  }

  protected submit(event: Event, box: HTMLTextAreaElement): void {
    // Enter also confirms a word in an input method.
    if (event instanceof KeyboardEvent && event.isComposing) return;
    event.preventDefault();
    if (!box.value.trim() || this.store.connection() !== 'open') return;
    this.send(box.value);
    box.value = '';
  }
}
