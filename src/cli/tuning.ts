import { setFlagsFromString } from 'node:v8';
import { filter, race, take, tap, timer, type Observable } from 'rxjs';
import { localTime, type ClaudeEvent } from '../node.js';

/**
 * V8 would recompile undici's WebAssembly parser in the background, at a cost in memory and at exit that one
 * conversation never earns back. Call this last: a built-in module that loads after a flag changes loses its code cache.
 */
export function keepWasmAsCompiled(): void {
  setFlagsFromString('--no-wasm-dynamic-tiering');
  setFlagsFromString('--no-wasm-tier-up');
}

/** The first `Intl.DateTimeFormat` takes some 20 ms to load its data. This pays that while the model is thinking. */
export function warmUpClock(event$: Observable<ClaudeEvent>): Observable<unknown> {
  const sent$ = race(event$.pipe(filter(({ type }) => type === 'response')), timer(100));
  return sent$.pipe(
    take(1),
    tap(() => localTime.run({ timezone: 'UTC' }, { signal: new AbortController().signal })),
  );
}
