import { inject, Injectable } from '@angular/core';
import { BehaviorSubject, combineLatest } from 'rxjs';
import { CURRENT_CHAT } from './chat-id';

/** A prompt that waits for the server. It is an object so that two prompts with the same text stay distinct. */
export interface PendingPrompt {
  readonly text: string;
}

/** All that the user has written and the server has not taken. After a reload of the tab, it is back in the box. */
@Injectable({ providedIn: 'root' })
export class UnsentPrompts {
  private readonly key = `draft:${inject(CURRENT_CHAT)}`;

  /** The text in the box. Unlike a signal's effect, it reaches the box before the next keystroke does. */
  readonly typed$ = new BehaviorSubject(withStorage((storage) => storage.getItem(this.key)) ?? '');
  readonly pending$ = new BehaviorSubject<readonly PendingPrompt[]>([]);

  constructor() {
    combineLatest([this.typed$, this.pending$]).subscribe(() => {
      withStorage((storage) => storage.setItem(this.key, this.allText()));
    });
  }

  add(prompt: PendingPrompt): void {
    this.pending$.next([...this.pending$.value, prompt]);
  }

  remove(prompt: PendingPrompt): void {
    this.pending$.next(this.pending$.value.filter((other) => other !== prompt));
  }

  /** Moves every pending prompt back into the box, each on its own line, above what has been typed since. */
  putBack(): void {
    this.typed$.next(this.allText());
    this.pending$.next([]);
  }

  /** Takes a prompt that was put back out of the box again, unless the user has edited it. */
  withdraw({ text }: PendingPrompt): void {
    const typed = this.typed$.value;
    if (`${typed}\n`.startsWith(`${text}\n`)) this.typed$.next(typed.slice(text.length + 1));
  }

  private allText(): string {
    return [...this.pending$.value.map(({ text }) => text), this.typed$.value].filter(Boolean).join('\n');
  }
}

/** Storage can be full or turned off. The text then lasts as long as the page. */
function withStorage<Value>(use: (storage: Storage) => Value): Value | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}
