// Makes dist/browser from dist/esm: the same library, in a form that a page's bundler minifies further.
// docs/performance.md gives the saving. CI runs the library's specs on the result: see jest.config.ts.
import { transform } from 'esbuild';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { rollup } from 'rollup';
import { minify } from 'terser';

const ENTRIES = { index: 'dist/esm/index.js', api: 'dist/esm/api/index.js' };
const FOLDER = 'dist/browser';

/**
 * Fields of the library's internal objects, which no user sees and no code names in a string. A page's bundler cannot
 * know that, so it would keep their long names. To read such a field of another library's object, put its name in
 * quotes. Never list a field of `State.draft`: a server, which runs another build, can send its state to a page.
 */
const PRIVATE_FIELDS = [
  ...['event', 'state', 'request', 'thrown', 'shown', 'number', 'ask', 'answer', 'follow', 'isResumed'],
  ...['changes', 'block', 'outer', 'isPrompt', 'isNew', 'isAsked', 'promptStart', 'promptIsOneTurn', 'followsRefusal'],
  ...['keeps', 'lenient', 'root', 'plain', 'fields', 'urlOf', 'redact', 'unreadable'],
];

/** Puts constants in the place of their names. Terser's other steps, such as inlining functions, made pages larger. */
const INLINE_CONSTANTS = {
  defaults: false,
  reduce_vars: true,
  evaluate: true,
  unused: true,
  collapse_vars: true,
  if_return: true,
};

/**
 * Turns top-level functions into arrow functions, which minify better. They are not hoisted, so a module's top
 * level must not call a function that is declared further down.
 */
const arrowFunctions = {
  name: 'arrow-functions',
  renderChunk(code) {
    const textOf = (node) => code.slice(node.start, node.end);
    const isPlainFunction = (node) => node.type === 'FunctionDeclaration' && !node.generator && !node.async;
    const toArrow = ({ id, params, body }) => `const ${id.name} = (${params.map(textOf)}) => ${textOf(body)};`;
    const statements = this.parse(code).body.map((node) => (isPlainFunction(node) ? toArrow(node) : textOf(node)));
    return statements.join('\n');
  },
};

/** Writes the browser's build of the main entry and of `claude-rx/api`. They share one file. */
export async function buildForBrowsers() {
  const main = await rollup({ input: ENTRIES.index, external: ['rxjs'] });
  const both = await rollup({ input: ENTRIES, external: ['rxjs'], plugins: [arrowFunctions] });
  const { output } = await both.generate({ manualChunks: { core: main.watchFiles }, chunkFileNames: '[name].js' });

  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER);
  const mangleProps = new RegExp(`^(${PRIVATE_FIELDS.join('|')})$`);
  let mangleCache = {};
  for (const { fileName, code } of output) {
    const inlined = await minify(code, { module: true, mangle: false, compress: { ...INLINE_CONSTANTS } });
    const renamed = await transform(inlined.code, { mangleProps, mangleCache });
    mangleCache = renamed.mangleCache;
    writeFileSync(`${FOLDER}/${fileName}`, renamed.code);
  }
  // Fails the build if a function is used before its declaration.
  for (const name of Object.keys(ENTRIES)) await import(`../${FOLDER}/${name}.js`);
}
