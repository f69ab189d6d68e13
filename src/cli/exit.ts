import { fromEventPattern, Observable } from 'rxjs';

/** The last moment of the process. SIGTERM and SIGHUP, which would skip it, pass through it and then take effect. */
export const exit$ = new Observable<unknown>((subscriber) => {
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) {
    const leave = (): void => {
      process.once('exit', () => process.removeAllListeners(signal).kill(process.pid, signal));
      process.exit();
    };
    process.on(signal, leave);
    subscriber.add(() => process.off(signal, leave));
  }
  // Ahead of the listener that gives up the claim on a history file.
  return fromEventPattern(
    (handler) => process.prependListener('exit', handler),
    (handler) => process.off('exit', handler),
  ).subscribe(subscriber);
});
