import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { firstValueFrom, timer } from 'rxjs';
import { wrongUse } from '../failure.js';

const ATTEMPTS = 5;

/**
 * Claims a history file until the process ends, or throws if a live run has it.
 *
 * Each run leaves a marker with its pid and then looks for others, so two can never both see none. One shared lock
 * file would need a racy takeover after `kill -9`; a dead run's marker can simply be deleted.
 */
export async function claim(file: string): Promise<void> {
  const marker = scratchPath(file, 'lock');
  process.once('exit', () => rmSync(marker, { force: true }));
  for (let attempt = 1; ; attempt++) {
    writeFileSync(marker, startOf(process.pid), { mode: 0o600 });
    const rival = findRival(file);
    if (!rival) return;
    rmSync(marker);
    if (attempt === ATTEMPTS) throw wrongUse(`${file} is in use by another run. If none is running, delete ${rival}.`);
    // Two runs that start together both step back, so they must come again at different times.
    await firstValueFrom(timer(Math.random() * 50));
  }
}

/** The name of this run's marker or temporary file beside `file`. */
export function scratchPath(file: string, kind: 'lock' | 'tmp'): string {
  return `${file}.claude-rx-${process.pid}.${kind}`;
}

function findRival(file: string): string | undefined {
  for (const name of readdirSync(dirname(file))) {
    const [, owner, pid] = /^(.*)\.claude-rx-(\d+)\.(?:lock|tmp)$/s.exec(name) ?? [];
    if (owner !== basename(file) || Number(pid) === process.pid) continue;
    const path = join(dirname(file), name);
    if (leftMarker(Number(pid), path.replace(/tmp$/, 'lock'))) return path;
    rmSync(path, { force: true });
  }
  return undefined;
}

/** A process id is used again once its process has ended, so being alive is not proof enough. */
function leftMarker(pid: number, marker: string): boolean {
  if (!isAlive(pid)) return false;
  const start = readIfPossible(marker);
  if (start) return start === startOf(pid);
  // Release 0.1.0, and a system without /proc, leave the marker empty.
  const commandLine = readIfPossible(`/proc/${pid}/cmdline`) ?? askPs(pid);
  return commandLine === undefined || /--(history|flags|out)\b/.test(commandLine);
}

/** When a process started, in Linux's clock ticks: the 22nd field, where the second is a name in brackets. */
function startOf(pid: number): string {
  return readIfPossible(`/proc/${pid}/stat`)?.split(') ').at(-1)?.split(' ')[19] ?? '';
}

function askPs(pid: number): string | undefined {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { status, stdout } = spawnSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8' });
  return status === 0 ? stdout : undefined;
}

function readIfPossible(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
