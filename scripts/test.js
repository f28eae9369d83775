// `node scripts/test.js SUITE [MOCHA'S FLAGS…]`. Each test file is in exactly one suite, so that none is left out.
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const FOLDERS = ['test/unit', 'test/integration', 'test/e2e'];

/** The first that matches a file's path is its suite. `quick` takes the rest, and must stay under 8 minutes. */
const LONG_SUITES = {
  workflows: /^test\/integration\/workflows\//,
  browser: /^test\/integration\/http\/(page\/|login\.)/,
  cluster: /^test\/(e2e\/(?!rollout\.)|integration\/(argo\/transports\.|dev\/kubelet\.|kube\/watch\.))/,
};

const suiteOf = (file) => Object.keys(LONG_SUITES).find((name) => LONG_SUITES[name].test(file)) ?? 'quick';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const [suite, ...flags] = process.argv.slice(2);
const files = FOLDERS.flatMap((folder) =>
  readdirSync(folder, { recursive: true })
    .sort()
    .map((name) => `${folder}/${name}`),
).filter((file) => file.endsWith('.test.ts') && suiteOf(file) === suite);
if (files.length === 0) throw new Error(`Name a suite: quick, ${Object.keys(LONG_SUITES).join(', ')}.`);

process.argv.splice(2, Infinity, '--exit', ...flags, ...files);
await import('mocha/bin/mocha.js');
