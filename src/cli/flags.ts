import { parseArgs } from 'node:util';
import { causeOf, wrongUse } from './failure.js';

/** Fits a screen of 80 by 24. */
export const HELP = `Usage: claude-rx [options] [prompt]    Needs ANTHROPIC_API_KEY. No prompt: chat.

  git diff | claude-rx "write a commit message"
  claude-rx -a chart.png --history talk.json "what changed in March?"

-m, --model ID      default claude-opus-5-5  -a, --attach FILE  image, PDF, text
-s, --system TEXT   system prompt            -n, --no-stdin     skip stdin
--max-tokens N      default 32000            --history FILE     continue a talk
--effort LEVEL      low … high, xhigh, max   --tools FILE       module of tools
--thinking          show it on stderr        --no-tools         declare none
--schema FILE       answer in that JSON      --approve          ask before calls
--cache             cache the prompt         --max-turns N      default 20
--beta NAME         enable a beta            --retries N        default 2
-H, --header "N: V" add a header             --idle-timeout S   default 300
-o, --option K=JSON set a body field         --proxy URL        tunnel through
--dry-run           print the request        --json             print events
-u, --usage         tokens and speed         -h, --help         --version

Exit codes: 0 complete, 1 failed, 2 wrong use, 3 stopped short, 130 Ctrl-C.
ANTHROPIC_BASE_URL sends requests to another server.
`;

const OPTIONS = {
  model: { type: 'string', short: 'm' },
  system: { type: 'string', short: 's' },
  'max-tokens': { type: 'string' },
  effort: { type: 'string' },
  thinking: { type: 'boolean' },
  schema: { type: 'string' },
  cache: { type: 'boolean' },
  beta: { type: 'string', multiple: true },
  header: { type: 'string', short: 'H', multiple: true },
  option: { type: 'string', short: 'o', multiple: true },
  proxy: { type: 'string' },
  retries: { type: 'string' },
  'idle-timeout': { type: 'string' },
  'max-turns': { type: 'string' },
  'dry-run': { type: 'boolean' },
  attach: { type: 'string', short: 'a', multiple: true },
  'no-stdin': { type: 'boolean', short: 'n' },
  tools: { type: 'string', multiple: true },
  'no-tools': { type: 'boolean' },
  approve: { type: 'boolean' },
  mcp: { type: 'string', multiple: true },
  each: { type: 'string' },
  out: { type: 'string' },
  jobs: { type: 'string' },
  batch: { type: 'boolean' },
  history: { type: 'string' },
  usage: { type: 'boolean', short: 'u' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean' },
} as const;

/** The flags by their long names, and the other arguments joined as `words`. */
export type Flags = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>['values'] & { readonly words: string };

/** Reads the arguments. A mistyped flag is an error that names it. */
export function readFlags(args: string[]): Flags {
  let flags: Flags;
  try {
    const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    flags = { ...values, words: positionals.join(' ') };
  } catch (error) {
    const advice = args.some((word) => /^-+\s/.test(word)) ? 'Put -- before such a prompt' : 'See claude-rx --help';
    throw wrongUse(`${causeOf(error).replace(/\. To specify.*|\.$/s, '')}. ${advice}.`);
  }
  // An unset shell variable gives an empty value, and ignoring it would drop a history or a proxy in silence.
  const empty = Object.entries(flags).find(
    ([name, value]) => [value].flat().includes('') && name !== 'system' && name !== 'words',
  );
  if (empty) throw wrongUse(`--${empty[0]} needs a value.`);
  // Node has already replaced the bytes that it could not decode.
  if (`${flags.words}${flags.system}`.includes('\ufffd')) throw wrongUse('An argument is not UTF-8 text.');
  return flags;
}

/** The value of a flag that counts something, if it was given. */
export function count(
  flags: Flags,
  name: 'max-tokens' | 'retries' | 'max-turns' | 'jobs',
  least: number,
): number | undefined {
  const given = flags[name];
  if (given === undefined) return undefined;
  if (/^\d{1,15}$/.test(given) && Number(given) >= least) return Number(given);
  throw wrongUse(`--${name} takes a whole number from ${least} up, not "${given}".`);
}

/** Cuts `text` at its first `separator`. The error does not quote it, since it may hold a credential. */
export function pair(text: string, separator: string, form: string): [name: string, value: string] {
  const at = text.indexOf(separator);
  if (at < 1) throw wrongUse(`Write it as ${form}.`);
  return [text.slice(0, at).trim(), text.slice(at + 1)];
}
