// Builds dist/: the compiled source, the workflow bundle and the CLI's bundles.
import { execFile } from 'node:child_process';
import { cpSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { bundleCli } from './bundle-cli.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
cpSync('src', 'dist', { recursive: true, filter: (path) => statSync(path).isDirectory() || !path.endsWith('.ts') });

const compile = () =>
  build({
    entryPoints: ['src/**/*.ts'],
    outdir: 'dist',
    format: 'esm',
    platform: 'node',
    target: 'node20',
    logLevel: 'error',
  });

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

/** Replaces the client's table of operations by its value, so that a client loads neither zod nor a handler. */
async function inlineClientOperations() {
  const { CLIENT_OPERATIONS } = await import('../dist/client/operations.js');
  const table = JSON.stringify(CLIENT_OPERATIONS, null, 2);
  writeFileSync('dist/client/operations.js', `export const CLIENT_OPERATIONS = ${table};\n`);
}

await Promise.all([compile().then(inlineClientOperations).then(bundleCli), declareTypes(), bundleWorkflows()]);
