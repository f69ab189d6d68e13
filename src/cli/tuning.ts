import { setFlagsFromString } from 'node:v8';
import { race, take, tap, timer, type Observable } from 'rxjs';
import { ofType } from '../conversation/operators.js';
import type { ClaudeEvent } from '../node.js';
import { localTime } from '../tools/local-time.js';

const LIGHT_COMPILING = '--wasm-lazy-validation --no-wasm-dynamic-tiering --no-wasm-tier-up --no-sparkplug';

/**
 * V8 would check all of undici's WebAssembly parser before its first use, and recompile it and any warm JavaScript,
 * at a cost in time and memory that one conversation never earns back. Call this once the first request is under way:
 * a built-in module that loads after a flag changes, as node:tls would, loses its code cache.
 */
export function compileLightly(): void {
  process.nextTick(setFlagsFromString, LIGHT_COMPILING);
}

/** The first `Intl.DateTimeFormat` takes some 20 ms to load its data. This pays that while the model is thinking. */
export function warmUpClock(event$: Observable<ClaudeEvent>): Observable<unknown> {
  return race(event$.pipe(ofType('response')), timer(100)).pipe(
    take(1),
    tap(() => localTime.run({ timezone: 'UTC' }, { signal: new AbortController().signal })),
  );
}
