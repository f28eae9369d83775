// Installs the dependencies if any is missing, then builds. Plain JavaScript, because on a fresh clone there is only Node.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

// npm writes its own lockfile last, so an interrupted install has none.
const expected = ['.package-lock.json', ...Object.keys({ ...dependencies, ...devDependencies })];
if (!expected.every((name) => existsSync(`node_modules/${name}`))) {
  // `npm install -g` and `npm pack --dry-run` hand their flags down through the environment.
  const localFlags = ['--global=false', '--location=project', '--prefix=.', '--dry-run=false'];
  const args = ['install', '--no-save', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', ...localFlags];
  if (spawnSync('npm', args, { stdio: ['ignore', 2, 2] }).status !== 0) process.exit(1);
}
await import('./build.js');
