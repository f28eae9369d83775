import assert from 'node:assert/strict';
import { actionCheckout, runSteps } from '../support/action.js';
import { concurrently, DEPLOY_TOKEN, head, imageOf, sampleApp, sharedWorld, type World } from '../support/index.js';

describe("the GitHub Action's steps", () => {
  let world: World;
  before(async () => void (world = await sharedWorld()));

  /** With the CLI that the worker serves. */
  const runAction = (inputs: Record<string, string>) =>
    runSteps(actionCheckout(), { url: world.url, token: DEPLOY_TOKEN, ...inputs });

  concurrently({
    async 'deploy, and give the outputs and a summary'() {
      const [app, author] = [await sampleApp(world.rig), '"; $(echo x) ``` <b>'];
      const { code, outputs, summary, stdout, hasBuilt } = await runAction({
        app,
        author,
        images: `${imageOf(app)}:v2\n`,
      });
      assert.equal(code, 0, stdout);
      assert.equal(hasBuilt, false);
      assert.equal(outputs.id, JSON.parse(outputs.result).id);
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
      assert.match(
        stdout,
        /^[^:\n]+\n::stop-commands::([\w-]{36})\n[^]*crash-loop[^]*\n::\1::\n::error title=slipway::.+\n$/,
      );
    },
    async 'build slipway, and deploy through Temporal, without a url'() {
      const app = await sampleApp(world.rig);
      const inputs = { app, images: `${imageOf(app)}:v2` };
      const { code, outputs, stdout, hasBuilt } = await runSteps(actionCheckout(), inputs, world.clientEnv);
      assert.deepEqual([code, hasBuilt], [0, true], stdout);
      assert.deepEqual([outputs.status, outputs.commit], ['deployed', head(world.rig, app)]);
    },
  });
});
