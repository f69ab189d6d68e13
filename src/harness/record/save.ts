import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Recording } from '../../protocol/recording.js';

/** Saves a reply as the next `turnN.json`, or an error as `error-STATUS.json`, and gives the path. Replaces nothing. */
export function save(dir: string, recording: Recording): string {
  const lastTurn = Math.max(0, ...readdirSync(dir).map((file) => Number(/^turn(\d+)\.json$/.exec(file)?.[1] ?? 0)));
  for (let attempt = 1; ; attempt += 1) {
    const errorName = `error-${recording.status}${attempt > 1 ? `-${attempt}` : ''}`;
    const path = join(dir, `${recording.status === 200 ? `turn${lastTurn + attempt}` : errorName}.json`);
    try {
      writeFileSync(path, `${JSON.stringify(recording, null, 2)}\n`, { flag: 'wx' });
      return path;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
  }
}
