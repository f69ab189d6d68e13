import type { Absentee } from './race.js';
import type { Standing } from './standings.js';

/** Everything that the CSV, the leaderboard and the chart are made from. */
export interface Report {
  readonly standings: readonly Standing[];
  readonly absentees: readonly Absentee[];
  /** How the figures were taken, as a sentence. */
  readonly method: string;
  /** The hardware and system that they were taken on, as a sentence. */
  readonly machine: string;
}

/** A size in decimal units, such as `244 KB` or `49.3 MB`. */
export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_500 ? `${(bytes / 1e3).toFixed(bytes < 1e4 ? 1 : 0)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
