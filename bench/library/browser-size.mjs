// Prints the size of the library in a page, and fails if it has grown or takes in a part of Node.
import { build } from 'esbuild';
import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';

const MOST_BYTES = 10_000;

const { outputFiles, metafile } = await build({
  stdin: { contents: "export { createTransport, converse, accumulate, text } from 'claude-rx'", resolveDir: '.' },
  bundle: true,
  minify: true,
  format: 'esm',
  // For this platform, a node: import fails the build.
  platform: 'browser',
  external: ['rxjs'],
  metafile: true,
  write: false,
});
const bytes = gzipSync(outputFiles[0].contents, { level: 9 }).length;
console.log(`Browser bundle: ${bytes} bytes, minified and gzipped, without rxjs`);

const foreign = Object.keys(metafile.inputs).filter((path) => path.includes('node_modules'));
assert.deepEqual(foreign, []);
assert.ok(bytes <= MOST_BYTES, `The bundle is over ${MOST_BYTES} bytes`);
