// Writes each TypeScript block of the given pages to examples/. A test is written as both kinds of module.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';

mkdirSync('examples');
for (const page of process.argv.slice(2)) {
  for (const [at, [, code]] of [...readFileSync(page, 'utf8').matchAll(/^```ts\n(.*?)^```/gms)].entries()) {
    const endings = /^it\(/m.test(code) ? ['test.mts', 'test.cts'] : ['mts'];
    for (const ending of endings) writeFileSync(`examples/${basename(page, '.md')}-${at + 1}.${ending}`, code);
  }
}
