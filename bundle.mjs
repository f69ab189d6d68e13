// Makes one file of an entry of the CLI. Start-up is mostly V8 parsing, so each step gives it less to parse.
import { build, transform } from 'esbuild';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { brotliCompressSync } from 'node:zlib';

const require = createRequire(import.meta.url);
const { ERROR, TYPE } = require('undici/lib/llhttp/constants.js');

const spareParser = brotliCompressSync(require('undici/lib/llhttp/llhttp-wasm.js')).toString('base64');

const unused = (feature) => `function () { throw new Error('${feature} is not part of this build'); }`;

/** What stands in for the modules of undici's. Read these against its source whenever its version is raised. */
const STAND_INS = {
  // Reached only by an option, a proxy scheme or a body type that the client never gives.
  './client-h2.js': unused('HTTP/2'),
  './socks5-proxy-agent': unused('SOCKS'),
  '../web/fetch/body.js': `{ extractBody: ${unused('FormData')} }`,
  // Read for a default that the client overrides, and to recognise a stream that it never sends.
  'node:http': '{}',
  // Every assertion is still checked. Only one that fails needs the module.
  'node:assert': `(holds, ...rest) => holds || process.getBuiltinModule('node:assert')(holds, ...rest)`,
  // The two tables that the parser reads, out of thirty that are computed on loading.
  '../llhttp/constants.js': JSON.stringify({ ERROR, TYPE }),
  // The second copy of the parser, which only a processor without SIMD loads.
  '../llhttp/llhttp-wasm.js': `require('node:zlib').brotliDecompressSync(Buffer.from('${spareParser}', 'base64'))`,
};

const standIns = {
  name: 'stand-ins',
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, ({ path, importer }) =>
      path in STAND_INS && /node_modules.undici/.test(importer) ? { path, namespace: 'stand-in' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'stand-in' }, ({ path }) => ({
      contents: `module.exports = ${STAND_INS[path]}`,
    }));
  },
};

/** V8 parses a function twice, to skip it and then to run it, unless brackets say that it is about to run. */
function compileModulesAtOnce(bundle) {
  const wrapper = /^(var \w+ = __commonJS\(\{\n {2}"[^"]+")(\(.*?\n {2}\})(?=\n\}\);)/gms;
  const forProxies = /proxy|pool|agent|queue|api-connect|abort-signal/;
  return bundle.replace(wrapper, (whole, head, body) => (forProxies.test(head) ? whole : `${head}: (function${body})`));
}

/** In place of a licence file that is long, and that allows a notice with a link. */
const SHORT_NOTICES = {
  'node_modules/rxjs': `Copyright (c) 2015-2018 Google, Inc., Netflix, Inc., Microsoft Corp. and contributors,
under the Apache License 2.0: https://www.apache.org/licenses/LICENSE-2.0`,
};

/** A built file is copied around alone, so it carries the notice of each package that is bundled into it. */
function noticesOf({ outputs }) {
  const bundled = Object.entries(Object.values(outputs)[0].inputs).filter(([, { bytesInOutput }]) => bytesInOutput > 0);
  const folders = new Set(bundled.flatMap(([path]) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders]
    .sort()
    .map((folder) => `Includes ${folder.split('node_modules/').at(-1)}:\n${noticeOf(folder)}`);
  return [noticeOf('.'), ...notices].join('\n\n').replace(/\/\*+|\*+\//g, '');
}

function noticeOf(folder) {
  const files = readdirSync(folder).filter((name) => /^(licen[cs]e|notice)/i.test(name));
  if (files.length === 0) throw new Error(`${folder} has no licence file`);
  return SHORT_NOTICES[folder] ?? files.map((name) => readFileSync(`${folder}/${name}`, 'utf8').trim()).join('\n');
}

/** The CommonJS text of `entry` and all that it imports. Run it from the root of the repository. */
export async function bundle(entry) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    target: 'node20',
    format: 'cjs',
    define: { VERSION: JSON.stringify(require('./package.json').version) },
    // Only the ES-module build of rxjs can be shaken down to the operators in use.
    alias: { rxjs: './node_modules/rxjs/dist/esm/index.js' },
    plugins: [standIns],
  });
  const { code } = await transform(compileModulesAtOnce(outputFiles[0].text), {
    minify: true,
    target: 'node20',
    format: 'cjs',
    legalComments: 'none',
  });
  return `${code}/*\n${noticesOf(metafile)}\n*/\n`;
}
