import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const root = join(__dirname, '..');

it('packs every file that the README links to, and nothing that an example installs or builds', () => {
  const listing = execSync('npm pack --dry-run --ignore-scripts --json', { cwd: root, encoding: 'utf8' });
  const packed = JSON.parse(listing)[0].files.map(({ path }) => path);
  const links = readFileSync(join(root, 'README.md'), 'utf8').match(/(?<=\]\(|src=")(?!\w+:)[^)"#]+/g);
  const isPacked = (link) => packed.some((path) => path === link || path.startsWith(join(link, '/')));
  expect(links).toContain('docs/cli.md');
  expect(links.filter((link) => !isPacked(link))).toEqual([]);
  expect(packed.filter((path) => /^examples\/.*\/(node_modules|dist|\.\w+)\//.test(path))).toEqual([]);
}, 60_000);
