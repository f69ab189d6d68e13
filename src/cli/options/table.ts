/** One flag. Parsing, `--help`, `--flags` and `--completion` all read this description. */
export interface Flag {
  readonly type: 'string' | 'boolean';
  readonly short?: string;
  readonly multiple?: boolean;
  /** The name of its value. `FILE` marks a path. */
  readonly value?: string;
  readonly choices?: readonly string[];
  readonly about: string;
  /** `--help` gives its name alone. */
  readonly rare?: true;
}

const on = { type: 'boolean' } as const;
const file = { type: 'string', value: 'FILE' } as const;
const text = (value: string): { type: 'string'; value: string } => ({ type: 'string', value });

/** Every flag, in the order of `--help`. */
export const FLAGS = {
  model: { ...text('ID'), short: 'm', about: 'default claude-opus-5-5' },
  system: { ...text('TEXT'), short: 's', about: 'system prompt' },
  'system-file': { ...file, about: 'system prompt in a file' },
  flags: { ...file, multiple: true, about: 'flags, one a line' },
  'max-tokens': { ...text('N'), about: 'default 32000' },
  effort: { ...text('LEVEL'), choices: ['low', 'medium', 'high', 'xhigh', 'max'], about: 'low … high, xhigh, max' },
  thinking: { ...on, about: 'show it on stderr' },
  schema: { ...file, about: 'answer in that JSON' },
  extract: { ...on, short: 'x', about: 'first code block only' },
  json: { ...on, about: 'print events' },
  usage: { ...on, short: 'u', about: 'tokens and speed' },
  'dry-run': { ...on, about: 'print the request' },
  attach: { ...file, short: 'a', multiple: true, about: 'image, PDF, text' },
  'no-stdin': { ...on, short: 'n', about: 'skip stdin' },
  continue: { ...on, short: 'c', about: 'the last talk' },
  history: { ...file, about: 'a talk in a file' },
  'no-save': { ...on, about: 'keep no copy' },
  tools: { ...file, multiple: true, about: 'module of tools' },
  mcp: { ...file, multiple: true, about: 'MCP servers' },
  approve: { ...on, about: 'ask before calls' },
  each: { ...file, about: 'ask for each row' },
  out: { ...file, about: 'results of --each' },
  count: { ...on, about: 'count the tokens' },
  models: { ...on, about: 'list the models' },
  cache: { ...on, rare: true, about: 'cache the prompt' },
  beta: { ...text('NAME'), rare: true, multiple: true, about: 'enable a beta' },
  header: { ...text('"N: V"'), rare: true, short: 'H', multiple: true, about: 'add a header' },
  option: { ...text('K=JSON'), rare: true, short: 'o', multiple: true, about: 'set a body field' },
  proxy: { ...text('URL'), rare: true, about: 'tunnel through a proxy' },
  retries: { ...text('N'), rare: true, about: 'default 2' },
  'idle-timeout': { ...text('S'), rare: true, about: 'default 300' },
  'max-turns': { ...text('N'), rare: true, about: 'default 20' },
  'no-tools': { ...on, rare: true, about: 'declare no tool' },
  'no-mend': { ...on, rare: true, about: 'never mend a refused history' },
  'no-markdown': { ...on, rare: true, about: 'do not style the answer' },
  jobs: { ...text('N'), rare: true, about: 'rows at a time' },
  batch: { ...on, rare: true, about: 'send the rows as a batch' },
  completion: { ...text('SHELL'), rare: true, choices: ['bash', 'zsh', 'fish'], about: 'print a completion script' },
  help: { ...on, rare: true, short: 'h', about: 'show the flags' },
  version: { ...on, rare: true, about: 'show the version' },
} as const satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

/** At most one flag of each group can be in force. */
export const RIVALS: readonly (readonly FlagName[])[] = [
  ['system', 'system-file'],
  ['tools', 'no-tools'],
  ['mcp', 'no-tools'],
  ['continue', 'history'],
  ['extract', 'schema'],
  ['extract', 'json'],
  ['dry-run', 'count', 'models'],
];

/** The table as a list. */
export function allFlags(): (Flag & { readonly name: FlagName })[] {
  return Object.entries(FLAGS).map(([name, flag]) => ({ ...flag, name: name as FlagName }));
}
