import { allFlags, type Flag } from './table.js';

const WIDTH = 80;

/** The text of `--help`. It fits a screen of 80 by 24. */
export function help(): string {
  const flags = allFlags();
  const common = flags.filter(({ rare }) => !rare).map((flag) => `${spell(flag).padEnd(18)} ${flag.about}`);
  const half = Math.ceil(common.length / 2);
  const rows = common.slice(0, half).map((left, at) => `${left.padEnd(44)}${common[half + at] ?? ''}`);
  const others = flags.filter(({ rare }) => rare).map(spell);
  return `Usage: claude-rx [options] [prompt]    Needs ANTHROPIC_API_KEY. No prompt: chat.
  git diff | claude-rx "write a commit message"
  claude-rx -a chart.png "what changed?"; claude-rx -c "and in March?"

${rows.join('\n')}

${wrap(others).join('\n')}

Exit codes: 0 complete, 1 failed, 2 wrong use, 3 stopped short, 130 Ctrl-C.
ANTHROPIC_BASE_URL sends requests to another server.
`;
}

function spell({ name, short, value }: Flag & { name: string }): string {
  return [short && `-${short},`, `--${name}`, value].filter(Boolean).join(' ');
}

function wrap(items: readonly string[]): string[] {
  return items.reduce<string[]>((lines, item) => {
    const longer = `${lines.at(-1)}  ${item}`;
    return lines.length > 0 && longer.length <= WIDTH ? lines.with(-1, longer) : [...lines, item];
  }, []);
}
