// Bundles the compiled CLI. A deploy's time includes this program's start, and one CommonJS file loads fastest.
import { createHash } from 'node:crypto';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';

const { version } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));

/** What the client imports of Temporal's SDK. It is most of the CLI, so it gets a file that is read only when used. */
const TEMPORAL_SDK = ['@temporalio/client', '@temporalio/common', '@temporalio/common/time', '@temporalio/envconfig'];

/** The comment with the licences of the packages in a bundle, which ask to be passed on with their code. */
function licences({ inputs }) {
  const folders = Object.keys(inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const texts = [...new Set(folders)].sort().flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^licen[cs]e/i.test(name))
      .map((name) => `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(`${folder}/${name}`, 'utf8')}`),
  );
  const text = [`slipway ${version}, under the Apache License 2.0. It includes:\n`, ...texts].join('\n');
  // One character outside ASCII would double the size of the whole file in Node's memory.
  return `/*\n${text.replaceAll('*/', '* /').replace(/\P{ASCII}/gu, '?')}*/\n`;
}

async function bundle(outfile, options) {
  const { outputFiles, metafile } = await build({
    platform: 'node',
    target: 'node20',
    format: 'cjs',
    bundle: true,
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: 'none',
    write: false,
    metafile: true,
    logLevel: 'error',
    ...options,
  });
  writeFileSync(outfile, outputFiles[0].text + licences(metafile));
}

const plugin = (setup) => ({ name: 'slipway', setup });

/** Loads these modules of Node's at their first use. Most commands use few, and together they take longer than Node's start. */
const lazyBuiltins = plugin((bundler) => {
  const filter =
    /^node:(child_process|crypto|fs\/promises|https?|os|readline|stream\/consumers|timers\/promises|zlib)$/;
  bundler.onResolve({ filter }, ({ path, namespace }) =>
    namespace === 'lazy' ? { path, external: true } : { path, namespace: 'lazy' },
  );
  // An import of a CommonJS module copies its own properties, and keeps its prototype.
  bundler.onLoad({ filter, namespace: 'lazy' }, ({ path }) => ({
    contents: `module.exports = Object.create(new Proxy({}, { get: (_, name) => require('${path}')[name] }));`,
  }));
});

/** Bundles another module of the client in place of `name`. */
const clientModule = (name, replacement) =>
  plugin((bundler) =>
    bundler.onResolve({ filter: new RegExp(`^\\./${name}\\.js$`) }, ({ resolveDir }) =>
      resolveDir === resolve('dist/client') ? { path: resolve(`dist/client/${replacement}.js`) } : undefined,
    ),
  );

function bundleExecutable(outfile, entry, plugins) {
  return bundle(outfile, {
    entryPoints: [entry],
    minifyIdentifiers: true,
    plugins: [lazyBuiltins, clientModule('fetch-request', 'node-http-request'), ...plugins],
    // p-retry reads the same clock through `performance`, which would load all of node:perf_hooks.
    banner: { js: '"use strict"; const uptimeMs = () => process.uptime() * 1000;' },
    define: { SLIPWAY_VERSION: JSON.stringify(version), 'performance.now': 'uptimeMs' },
  });
}

const serverApart = plugin((bundler) =>
  bundler.onResolve({ filter: /^\./ }, ({ path, importer, kind }) =>
    kind === 'dynamic-import' && importer === resolve('dist/bin.js') ? { path, external: true } : undefined,
  ),
);

const temporalSdkApart = plugin((bundler) => {
  bundler.onResolve({ filter: /^@temporalio\// }, ({ path }) => {
    if (!TEMPORAL_SDK.includes(path)) throw new Error(`Add ${path} to TEMPORAL_SDK in scripts/bundle-cli.js.`);
    return { path, namespace: 'sdk' };
  });
  bundler.onResolve({ filter: /./, namespace: 'sdk' }, ({ path }) => ({ path, external: true }));
  bundler.onLoad({ filter: /./, namespace: 'sdk' }, ({ path }) => ({
    contents: `module.exports = require('./temporal-sdk.cjs')['${path}'];`,
  }));
});

export async function bundleCli() {
  await Promise.all([
    bundleExecutable('dist/bin.cjs', 'dist/bin.js', [serverApart, temporalSdkApart]),
    bundleExecutable('dist/slipway.cjs', 'dist/bin-standalone.js', [clientModule('temporal', 'without-temporal')]),
    bundle('dist/temporal-sdk.cjs', {
      stdin: {
        contents: TEMPORAL_SDK.map((name) => `exports['${name}'] = require('${name}');`).join('\n'),
        resolveDir: resolve('.'),
      },
      // gRPC loads it only for its own diagnostic services, which a client of Temporal does not use.
      external: ['@grpc/proto-loader'],
    }),
  ]);
  for (const entry of ['bin', 'bin-standalone', 'executable']) rmSync(`dist/${entry}.js`);
  for (const executable of ['bin', 'slipway']) chmodSync(`dist/${executable}.cjs`, 0o755);
  const checksum = createHash('sha256').update(readFileSync('dist/slipway.cjs')).digest('hex');
  writeFileSync('dist/slipway.cjs.sha256', `${checksum}  slipway.cjs\n`);
}
