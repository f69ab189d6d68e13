// Writes each TypeScript block of the given pages to a file. A recipe goes beside its tests, under the name in its
// first line. Any other block goes to examples/, and a test among those is written as both kinds of module.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';

const recipeTests = readdirSync('recipes')
  .filter((file) => file.endsWith('.test.ts'))
  .map((file) => readFileSync(`recipes/${file}`, 'utf8'));

function writeRecipe(code) {
  const [, name] = /^\/\/ ([\w-]+)\.ts\n/.exec(code) ?? [];
  if (!name) throw new Error(`This recipe does not start with its file's name:\n${code}`);
  if (!recipeTests.some((test) => test.includes(`'./${name}.js'`))) throw new Error(`No test runs ${name}.ts`);
  writeFileSync(`recipes/${name}.ts`, code);
}

function writeExample(name, code) {
  const endings = /^it\(/m.test(code) ? ['test.mts', 'test.cts'] : ['mts'];
  for (const ending of endings) writeFileSync(`examples/${name}.${ending}`, code);
}

mkdirSync('examples');
for (const page of process.argv.slice(2)) {
  const name = basename(page, '.md');
  for (const [at, [, code]] of [...readFileSync(page, 'utf8').matchAll(/^```ts\n(.*?)^```/gms)].entries()) {
    if (name === 'recipes') writeRecipe(code);
    else writeExample(`${name}-${at + 1}`, code);
  }
}
