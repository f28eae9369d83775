// Builds dist/: the compiled source, the workflow bundle, and the CLI as one file with its code cache.
import { execFile, spawnSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { slimSchema } from './slim-schema.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
cpSync('src', 'dist', { recursive: true, filter: (path) => statSync(path).isDirectory() || !/\.c?ts$/.test(path) });

const node = { platform: 'node', target: 'node20', logLevel: 'error' };
const compile = () =>
  Promise.all([
    build({ ...node, entryPoints: ['src/**/*.ts'], outdir: 'dist', format: 'esm' }),
    build({ ...node, entryPoints: ['src/bin.cts'], outfile: 'dist/bin.cjs', format: 'cjs' }),
  ]);

// Only the package's entry needs declarations. `npm run typecheck` checks the types.
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const declareTypes = () => promisify(execFile)(process.execPath, [tsc, '--project', 'tsconfig.build.json']);

async function bundleWorkflows() {
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve('src/workflows/index.ts'),
    logger: new DefaultLogger('WARN'),
  });
  writeFileSync('dist/workflows.bundle.js', code);
}

const bundleCli = () =>
  build({
    entryPoints: ['src/cli/main.ts'],
    outfile: 'dist/cli.bundle.cjs',
    bundle: true,
    platform: 'node',
    target: 'node20',
    minifyWhitespace: true,
    plugins: [slimSchema],
    logLevel: 'error',
  });

await Promise.all([compile(), declareTypes(), bundleWorkflows(), bundleCli()]);
chmodSync('dist/bin.cjs', 0o755);
spawnSync(process.execPath, ['dist/bin.cjs', 'deploy', 'app', '--image', 'untagged'], {
  env: { SLIPWAY_BUILD_CODE_CACHE: '1' },
});
