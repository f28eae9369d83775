// Runs action.yml as GitHub's runner documents it.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import { scratchDir } from '../../dev/rig/lifetime.js';
import { type Env, run } from '../../dev/rig/processes.js';
import { PROJECT_ROOT } from '../../dev/rig/world.js';

interface Action {
  inputs: Record<string, unknown>;
  outputs: Record<string, { value: string }>;
  runs: { steps: { id: string; env: Record<string, string>; run: string }[] };
}

/** What the runner downloads: source, with no build and no packages. Its build is a stand-in that copies the real one's CLI. */
export function actionCheckout(): string {
  const folder = scratchDir('action');
  for (const path of ['action.yml', 'package.json', 'scripts/action'])
    cpSync(PROJECT_ROOT + path, `${folder}/${path}`, { recursive: true });
  const copies = ['dist/temporal-sdk.cjs', 'dist/bin.cjs'].map(
    (path) => `cpSync(${JSON.stringify(PROJECT_ROOT + path)}, ${JSON.stringify(`${folder}/${path}`)});`,
  );
  writeFileSync(`${folder}/scripts/setup.js`, `import { cpSync } from 'node:fs';\n${copies.join('\n')}`);
  return folder;
}

function evaluate(text: string, context: Record<string, string>): string {
  return text.replace(/\$\{\{ (.*?) \}\}/g, (_match, expression: string) => context[expression] ?? '');
}

/** The promise has the step's process, for signals. */
export function runSteps(checkout: string, given: Record<string, string>, jobEnv: Env = {}) {
  const action = parse(readFileSync(`${checkout}/action.yml`, 'utf8')) as Action;
  const [step, ...more] = action.runs.steps;
  assert.ok(step && more.length === 0, 'This runs one step.');
  const isGiven = (name: string): boolean => Object.keys(given).some((key) => key.toLowerCase() === name);
  const unset = Object.keys(action.inputs).flatMap((name) => (isGiven(name) ? [] : [[name, '']]));
  const context = { 'toJSON(inputs)': JSON.stringify({ ...given, ...Object.fromEntries(unset) }) };
  const stepEnv = Object.fromEntries(Object.entries(step.env).map(([name, text]) => [name, evaluate(text, context)]));

  const [cwd, temporary] = [scratchDir('runner'), scratchDir('temporary')];
  const files = { GITHUB_STEP_SUMMARY: `${cwd}/summary`, GITHUB_OUTPUT: `${cwd}/output` };
  for (const file of Object.values(files)) writeFileSync(file, '');
  const env = { ...jobEnv, ...files, RUNNER_TEMP: temporary, GITHUB_ACTION_PATH: checkout, ...stepEnv };
  const running = run('bash', ['--noprofile', '--norc', '-eo', 'pipefail', '-c', step.run], { cwd, env });

  const ended = running.then(({ code, stdout, stderr }) => {
    const lines = readFileSync(files.GITHUB_OUTPUT, 'utf8').split('\n');
    const written = Object.fromEntries(lines.map((line) => `steps.${step.id}.outputs.${line}`.split(/=(.*)/, 2)));
    const outputs = Object.entries(action.outputs).map(([name, { value }]) => [name, evaluate(value, written)]);
    return {
      code,
      stdout: stdout + stderr,
      outputs: Object.fromEntries(outputs) as Record<string, string>,
      summary: readFileSync(files.GITHUB_STEP_SUMMARY, 'utf8'),
      hasBuilt: existsSync(`${checkout}/dist`),
      temporary,
    };
  });
  return Object.assign(ended, { child: running.child });
}
