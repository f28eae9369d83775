import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import {
  concurrently,
  DEPLOY_TOKEN,
  head,
  imageOf,
  PROJECT_ROOT,
  run,
  sampleApp,
  scratchDir,
  sharedWorld,
  type World,
} from '../support/index.js';

const action = parse(readFileSync(`${PROJECT_ROOT}action.yml`, 'utf8'));

describe("the GitHub Action's steps", () => {
  let world: World;
  before(async () => void (world = await sharedWorld()));

  /** Runs them as GitHub's runner documents it. */
  async function runAction(given: Record<string, string>) {
    const unset = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, '']));
    const inputs = JSON.stringify({ ...unset, url: world.url, token: DEPLOY_TOKEN, ...given });
    const cwd = scratchDir('runner');
    const files = { GITHUB_STEP_SUMMARY: `${cwd}/summary`, GITHUB_OUTPUT: `${cwd}/output` };
    for (const file of Object.values(files)) writeFileSync(file, '');
    const script = action.runs.steps.map((step: { run: string }) => step.run).join('\n');
    const env = { ...files, GITHUB_ACTION_PATH: PROJECT_ROOT, SLIPWAY_ACTION_INPUTS: inputs };
    const { code, stdout } = await run('bash', ['--noprofile', '--norc', '-eo', 'pipefail', '-c', script], {
      cwd,
      env,
    });
    const lines = readFileSync(files.GITHUB_OUTPUT, 'utf8').split('\n').filter(Boolean);
    const outputs = Object.fromEntries(lines.map((line) => line.split(/=(.*)/, 2)));
    return { code, stdout, outputs, summary: readFileSync(files.GITHUB_STEP_SUMMARY, 'utf8') };
  }

  concurrently({
    async 'deploy, and give the outputs and a summary'() {
      const [app, author] = [await sampleApp(world.rig), '"; $(echo x) ``` <b>'];
      const { code, outputs, summary, stdout } = await runAction({ app, author, images: `${imageOf(app)}:v2\n` });
      assert.equal(code, 0, stdout);
      assert.deepEqual(Object.keys(outputs), Object.keys(action.outputs));
      assert.deepEqual([outputs.status, outputs.commit], ['deployed', head(world.rig, app)]);
      assert.equal(JSON.parse(outputs.result).author, author);
      assert.match(summary, /^### slipway: deployed\n\n````text\n/);
    },
    async 'fail with the evidence'() {
      const app = await sampleApp(world.rig, {
        annotations: { 'slipway/managed': 'true', 'slipway/max-restarts': '1' },
      });
      const { code, summary, stdout } = await runAction({ app, images: `${imageOf(app)}:v2-crash` });
      assert.equal(code, 1, stdout);
      assert.match(summary, /slipway: failed.*crash-loop.*exit code 1/s);
      assert.match(stdout, /^::stop-commands::(.*)\n[^]*\n::\1::\n::error title=slipway::.+\n$/);
    },
    async 'say what is wrong with an input'() {
      const { code, summary, outputs } = await runAction({ app: '--help', images: 'web:1' });
      assert.deepEqual([code, outputs], [2, {}]);
      assert.match(summary, /slipway: not started.*is not an app/s);
    },
  });
});
