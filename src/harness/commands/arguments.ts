/** A mistake in the command line, which exits with 2. */
export class UsageError extends Error {}

/** A command of the harness. It takes the arguments before `--` and after it, and resolves to the exit code. */
export type Command = (args: string[], client: string[]) => Promise<number>;

/** The one folder among the positional arguments. */
export function folderOf(positionals: readonly string[]): string {
  const [dir, extra] = positionals;
  if (!dir) throw new UsageError('name a folder of recordings');
  if (extra !== undefined) throw new UsageError(`unexpected argument ${extra}: put -- before a command`);
  return dir;
}

/** The value of `--speed`. */
export function speedOf(text = '1'): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new UsageError(`--speed takes a number, such as 2 or 0.5, not "${text}"`);
  return Number(text);
}

/** The value of a flag that takes a whole number in a range. */
export function integerOf(flag: string, text: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new UsageError(`${flag} takes a whole number from ${least} to ${most}, not "${text}"`);
}

/** The value of `--port`. */
export function portOf(text = '0'): number {
  return integerOf('--port', text, 0, 65_535);
}
