// A built file is copied around alone, so it carries the notice of each package that is bundled into it.
import { readdirSync, readFileSync } from 'node:fs';

/** In place of a licence file that is long, and that allows a notice with a link. */
const SHORT_NOTICES = {
  'node_modules/rxjs': `Copyright (c) 2015-2018 Google, Inc., Netflix, Inc., Microsoft Corp. and contributors,
under the Apache License 2.0: https://www.apache.org/licenses/LICENSE-2.0`,
};

/** The comment that ends the bundle which esbuild's metafile describes. Throws if a package has no licence file. */
export function noticesOf({ outputs }) {
  const bundled = Object.entries(Object.values(outputs)[0].inputs).filter(([, { bytesInOutput }]) => bytesInOutput > 0);
  const folders = new Set(bundled.flatMap(([path]) => packagesIn(path)));
  const notices = [...folders].sort().map((folder) => `Includes ${nameOf(folder)}:\n${noticeOf(folder)}`);
  return `/*\n${[noticeOf('.'), ...notices].join('\n\n').replace(/\/\*+|\*+\//g, '')}\n*/\n`;
}

/** The package of a file, and those that its own build has put into it, as the MCP client's does. */
function packagesIn(path) {
  const own = folderOf(path);
  if (!own) return [];
  const regions = readFileSync(path, 'utf8').match(/^\/\/#region .*node_modules.*/gm) ?? [];
  return [own, ...regions.map((region) => `node_modules/${nameOf(folderOf(region))}`)];
}

const folderOf = (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
const nameOf = (folder) => folder.split('node_modules/').at(-1);

function noticeOf(folder) {
  const files = readdirSync(folder).filter((name) => /^(licen[cs]e|notice)/i.test(name));
  if (files.length === 0) throw new Error(`${folder} has no licence file`);
  return SHORT_NOTICES[folder] ?? files.map((name) => readFileSync(`${folder}/${name}`, 'utf8').trim()).join('\n');
}
