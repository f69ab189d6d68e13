import { effect, signal, type WritableSignal } from '@angular/core';

/** A text that outlives a reload of this tab. Call it in an injection context. */
export function storedDraft(key: string): WritableSignal<string> {
  const draft = signal(withStorage((storage) => storage.getItem(key)) ?? '');
  effect(() => {
    const text = draft();
    withStorage((storage) => storage.setItem(key, text));
  });
  return draft;
}

/** Storage can be full or turned off. The draft then lasts as long as the page. */
function withStorage<Value>(use: (storage: Storage) => Value): Value | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}
