// The GitHub Action's first step: finds a CLI, which holds the rest of the Action (src/action), and runs it.
// Plain JavaScript without packages, because the runner has only Node and the repository's source.
import { spawnSync } from 'node:child_process';
import { accessSync, appendFileSync, constants, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { downloadCli } from './download.js';

const BUILT_CLI = fileURLToPath(new URL('../../dist/bin.cjs', import.meta.url));
const SETUP = fileURLToPath(new URL('../setup.js', import.meta.url));
const ACTION_YML = new URL('../../action.yml', import.meta.url);
const EXIT_CODES = { usage: 2, aborted: 3 };

const { env } = process;

function fail(exitCode, message) {
  if (env.GITHUB_STEP_SUMMARY) appendFileSync(env.GITHUB_STEP_SUMMARY, `### slipway: not started\n\n${message}\n`);
  console.log(`::error title=slipway::${message}`);
  process.exit(exitCode);
}

/** The build makes the file executable last, so an interrupted one does not count. */
function isBuilt() {
  try {
    accessSync(BUILT_CLI, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function buildCli(why) {
  console.log(`Building slipway, because ${why}.`);
  if (spawnSync(process.execPath, [SETUP], { stdio: 'inherit' }).status !== 0)
    fail(EXIT_CODES.aborted, `The action could not build slipway: see the log. It had to, because ${why}.`);
  return BUILT_CLI;
}

function saveCli(code) {
  const folder = mkdtempSync(join(env.RUNNER_TEMP || tmpdir(), 'slipway-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const file = join(folder, 'slipway.cjs');
  writeFileSync(file, code);
  return file;
}

async function findCli({ workerUrl, mustBuild, checksums }) {
  if (isBuilt()) return BUILT_CLI;
  if (mustBuild) return buildCli('the input build is true');
  if (!workerUrl) return buildCli('without a url it needs the client for Temporal');

  const download = await downloadCli(workerUrl, checksums);
  if (download.kind === 'unavailable') return buildCli(download.why);
  if (download.kind === 'mismatch')
    fail(
      EXIT_CODES.usage,
      `The worker's CLI has the SHA-256 ${download.checksum}, which the input cli-sha256 does not list, so it was not run. If the worker was upgraded, add the checksum of the new build.`,
    );
  console.log(`Running the worker's CLI, whose SHA-256 is ${download.checksum}.`);
  return saveCli(download.code);
}

/** The runner takes an input's name in any case, and passes on those that action.yml does not declare, with a warning. */
function declaredInputs(json) {
  const [section] = /^inputs:[^]*?^outputs:/m.exec(readFileSync(ACTION_YML, 'utf8'));
  const declared = section.match(/(?<=^ {2})[\w-]+(?=:)/gm);
  const given = Object.entries(JSON.parse(json)).map(([name, value]) => [name.toLowerCase(), value]);
  return Object.fromEntries(given.filter(([name]) => declared.includes(name)));
}

function parseBuild(text) {
  const value = text.trim().toLowerCase();
  if (!/^(true|false|)$/.test(value)) fail(EXIT_CODES.usage, 'The input build must be true or false.');
  return value === 'true';
}

function parseChecksums(text) {
  const checksums = text
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (!checksums.every((checksum) => /^[0-9a-f]{64}$/.test(checksum)))
    fail(EXIT_CODES.usage, 'The input cli-sha256 must be checksums of 64 hexadecimal digits, without a file name.');
  return checksums;
}

const { build = '', 'cli-sha256': checksums = '', ...inputs } = declaredInputs(env.SLIPWAY_ACTION_INPUTS ?? '{}');
const cli = await findCli({
  workerUrl: inputs.url?.trim() || env.SLIPWAY_URL?.trim(),
  mustBuild: parseBuild(build),
  checksums: parseChecksums(checksums),
});

// The CLI always sets an exit code. A file that ends without one, as an empty one does, has deployed nothing.
process.on('beforeExit', () => {
  if (process.exitCode === undefined)
    fail(EXIT_CODES.aborted, 'The CLI ended without a result. If a proxy changes its download, set build to true.');
});

// In this process, so that the runner's signals reach it.
env.SLIPWAY_ACTION_INPUTS = JSON.stringify(inputs);
process.argv = [process.execPath, cli, 'github-action'];
createRequire(import.meta.url)(cli);
