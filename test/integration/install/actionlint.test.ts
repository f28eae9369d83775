import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';
import { git, output, PROJECT_ROOT, scratchDir, tool } from '../../support/index.js';

const action = parse(readFileSync(`${PROJECT_ROOT}action.yml`, 'utf8'));
const example = readFileSync(`${PROJECT_ROOT}examples/ci/github-workflow.yml`, 'utf8').replace(/uses: .*/, 'uses: ./');

/** Lints a workflow in a repository whose root is the action. */
function lint(workflow: string): Promise<string> {
  const cwd = scratchDir('action');
  git(cwd, 'init', '-q');
  mkdirSync(`${cwd}/.github/workflows`, { recursive: true });
  copyFileSync(`${PROJECT_ROOT}action.yml`, `${cwd}/action.yml`);
  writeFileSync(`${cwd}/.github/workflows/deploy.yml`, workflow);
  return output(tool('actionlint'), [], { cwd });
}

describe('action.yml', () => {
  it('passes actionlint as the example uses it', async () => {
    assert.equal(await lint(example), '');
    await assert.rejects(lint(example.replace('images:', 'image:')), /input "image" is not defined/);
  });

  // actionlint reads the steps of workflows only.
  it('has steps that pass actionlint', async () => {
    const job = { 'runs-on': 'ubuntu-latest', steps: action.runs.steps };
    assert.equal(await lint(stringify({ on: 'workflow_call', jobs: { job } })), '');
  });

  it('puts no expression into a script', () => {
    for (const { run } of action.runs.steps) assert.doesNotMatch(run, /\$\{\{/);
  });
});
