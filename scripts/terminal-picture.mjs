// Draws docs/terminal.svg: a chat with the built CLI in a real terminal, against the replay of a synthetic answer.
// Run it from the root of the repository, after `npm run build`. It needs `script` of util-linux.
import xterm from '@xterm/headless';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const QUESTION = 'Run my backup at 02:00 London time. When is that for the team?';
const ANSWER = `## Nightly backup

London is on summer time, so set the **time zone** in the crontab. The job then follows the clocks when they change:

\`\`\`
CRON_TZ=Europe/London
0 2 * * * /opt/backup.sh
\`\`\`

| Office | Local time | Who is at work |
| --- | --: | --- |
| London | 02:00 | Nobody |
| New York | 21:00 | Whoever is on call |
| Tokyo | 10:00 | **Everyone** |

- The backup falls into Tokyo's morning, so start it with \`nice\` to keep the server responsive.
- Not every cron knows \`CRON_TZ\`: check \`man 5 crontab\`.`;

const [COLUMNS, ROWS] = [80, 40];
const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [9, 20, 20];

/** A recording in the harness's format, of one reply with one text. */
function recordingOf(text) {
  const message = { id: 'msg_synthetic', type: 'message', role: 'assistant', model: 'claude-opus-5-5', content: [] };
  const events = [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' } },
    { type: 'message_stop' },
  ];
  const data = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
  const headers = { 'content-type': 'text/event-stream' };
  return { synthetic: true, status: 200, headers, chunks: [{ delay_ms: 0, data }] };
}

/** What the chat sends to its terminal up to the prompt after the answer. `folder` is the replay and the home folder. */
async function recordChat(folder) {
  // The harness's own stderr is left out, since it names the temporary folder.
  const client = `sh -c 'exec node dist/claude-rx.cjs 2>&1'`;
  const replay = `node dist/claude-rx-harness.cjs replay "$HOME" --speed 0 -- ${client} 2>/dev/null`;
  const terminal = spawn('script', ['-qefc', `stty cols ${COLUMNS} rows ${ROWS}; ${replay}`, '/dev/null'], {
    env: { PATH: process.env.PATH, HOME: folder },
    timeout: 60_000,
  });
  const closed = once(terminal, 'close');
  let [output, prompts] = ['', 0];
  for await (const text of terminal.stdout.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
    output += text;
    if (output.endsWith('J> ') && ++prompts === 1) terminal.stdin.write(`${QUESTION}\r`);
    if (prompts === 2) break;
  }
  terminal.stdin.end('\x04');
  terminal.stdout.resume();
  await closed;
  if (prompts < 2) throw new Error(`The chat ended early:\n${output}`);
  return output;
}

function classesOf(cell) {
  const styles = { bold: cell.isBold(), dim: cell.isDim(), underline: cell.isUnderline(), code: cell.isFgPalette() };
  return Object.keys(styles)
    .filter((name) => styles[name])
    .join(' ');
}

/** Each run of one style is placed and sized by its cells, so the columns line up in any font. */
function drawRow(row, y) {
  const runs = [];
  for (let column = 0; column < COLUMNS && row.getCell(column).getChars(); column++) {
    const [classes, text] = [classesOf(row.getCell(column)), row.getCell(column).getChars()];
    if (runs.at(-1)?.classes === classes) runs.at(-1).text += text;
    else runs.push({ column, classes, text });
  }
  return runs.map(({ column, classes, text }) => {
    const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
    const place = `x="${MARGIN + column * CELL_WIDTH}" y="${y}" textLength="${text.length * CELL_WIDTH}"`;
    return `<text ${place} class="${classes}">${escaped}</text>`;
  });
}

function toSvg(screen) {
  const [width, height] = [COLUMNS * CELL_WIDTH + 2 * MARGIN, (screen.cursorY + 1) * CELL_HEIGHT + 2 * MARGIN];
  const top = (row) => MARGIN + row * CELL_HEIGHT;
  const rows = Array.from({ length: screen.cursorY + 1 }, (_, row) => drawRow(screen.getLine(row), top(row) + 15));
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" xml:space="preserve">
<title>A chat with claude-rx in a terminal. The answer is synthetic.</title>
<style>
text { font: 15px ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace; fill: #d4d9df; white-space: pre }
.bold { font-weight: bold; fill: #fff } .dim { fill: #7d8590 } .underline { text-decoration: underline } .code { fill: #56d4dd }
</style>
<rect width="100%" height="100%" rx="8" fill="#161b22"/>
${rows.flat().join('\n')}
<rect x="${MARGIN + screen.cursorX * CELL_WIDTH}" y="${top(screen.cursorY)}" width="${CELL_WIDTH}" height="${CELL_HEIGHT}" fill="#d4d9df"/>
</svg>
`;
}

const folder = mkdtempSync(join(tmpdir(), 'claude-rx-'));
try {
  // The first reply asks for the time in London.
  copyFileSync('fixtures/london/turn1.json', join(folder, 'turn1.json'));
  writeFileSync(join(folder, 'turn2.json'), JSON.stringify(recordingOf(ANSWER)));
  const output = await recordChat(folder);
  const emulator = new xterm.Terminal({ cols: COLUMNS, rows: ROWS, allowProposedApi: true });
  await new Promise((resolve) =>
    emulator.write(`$ claude-rx    # against the replay of a synthetic answer\r\n${output}`, resolve),
  );
  writeFileSync('docs/terminal.svg', toSvg(emulator.buffer.active));
} finally {
  rmSync(folder, { recursive: true });
}
