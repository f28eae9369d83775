import assert from 'node:assert/strict';
import {
  BEARER,
  concurrently,
  DEPLOY_TOKEN,
  expectResult,
  fileAt,
  head,
  imageOf,
  liveImages,
  sampleApp,
  slipway,
  startWorld,
  uniqueName,
  until,
  untilInGit,
  type World,
} from '../support/index.js';
import { jwt, JWT_SECRET } from '../support/jwt.js';

describe('over HTTP', () => {
  const TOKEN = { ARGO_WATCHER_DEPLOY_TOKEN: DEPLOY_TOKEN };
  let world: World;
  before(async () => (world = await startWorld({ env: { JWT_SECRET } })));
  after(() => world.killWorker());

  /** As argo-watcher's client does it. */
  async function task(app: string, tag: string, headers: Record<string, string>, timeout = 60) {
    const body = { app, author: 'ci', project: 'shop', images: [{ image: imageOf(app), tag }], timeout };
    const { code, json } = await world.http('POST', '/api/v1/tasks', body, headers);
    assert.equal(code, 202);
    const read = async () => (await world.http('GET', `/api/v1/tasks/${json.id}`)).json;
    assert.ok((await read()).status, 'an accepted task must be readable at once');
    return until('the task to end', () => read().then((now) => now.status !== 'in progress' && now), 70);
  }

  /** With no way to Temporal. */
  const cli = (token: string, ...args: string[]) =>
    slipway([...args, '--json'], { SLIPWAY_URL: world.url, SLIPWAY_TOKEN: token, HOME: world.dir });

  concurrently({
    async "a task writes argo-watcher's override file, and is counted"() {
      const name = uniqueName();
      const annotations = {
        'argo-watcher/managed': 'true',
        'argo-watcher/managed-images': `app=${imageOf(name)}`,
        'argo-watcher/app.helm.image-tag': 'image.tag',
      };
      await sampleApp(world.rig, { name, annotations });
      assert.equal((await task(name, '1.10', TOKEN)).status, 'deployed');
      assert.match(fileAt(world.rig, name, `apps/${name}/.argocd-source-${name}.yaml`), /forceString: true/);
      assert.deepEqual(await liveImages(world.rig, name), [`${imageOf(name)}:1.10`]);
      assert.ok((await world.http('GET', '/metrics')).text.includes(`\nprocessed_deployments{app="${name}"} 1\n`));
    },

    async 'a task without a credential writes nothing, and its timeout names the token'() {
      const name = await sampleApp(world.rig);
      const base = head(world.rig, name);
      const [running, absent] = await Promise.all([task(name, 'v1', {}), task(name, 'v2', {}, 20)]);
      assert.deepEqual([running.status, absent.status, head(world.rig, name)], ['deployed', 'failed', base]);
      assert.match(absent.status_reason, /ARGO_WATCHER_DEPLOY_TOKEN/);
    },

    async 'a task with a token only watches an app that is not managed'() {
      const name = await sampleApp(world.rig, { annotations: {} });
      assert.equal((await task(name, 'v1', TOKEN)).status, 'deployed');
    },

    async 'an unknown app is "app not found", and gets no label'() {
      const name = uniqueName();
      assert.equal((await task(name, 'v2', TOKEN)).status, 'app not found');
      assert.ok(!(await world.http('GET', '/metrics')).text.includes(name));
    },

    async 'the CLI deploys, lists and locks with a JWT, but only its own app'() {
      const name = await sampleApp(world.rig);
      const own = jwt({ sub: 'ci:shop', allowed_apps: [name] });
      const deploy = (token: string, tag: string) => cli(token, 'deploy', name, '--image', `${imageOf(name)}:${tag}`);
      const stranger = await deploy(jwt({ allowed_apps: ['another'] }), 'v2');
      assert.deepEqual([stranger.code, stranger.stderr.includes(`does not list ${name}`)], [2, true]);

      const deployed = await deploy(own, 'v2');
      expectResult(deployed.json, 'deployed');
      assert.deepEqual([deployed.code, deployed.json.subject], [0, 'ci:shop']);
      assert.deepEqual((await cli('', 'list', name)).json, [deployed.json]);
      assert.equal((await cli(own, 'lock', name, '--reason', 'stocktaking')).code, 0);
      expectResult((await deploy(own, 'v3')).json, 'refused', 'locked');
    },

    async 'a long poll ends with a cancel'() {
      const name = await sampleApp(world.rig);
      const { json } = await world.http(
        'POST',
        '/api/v1/rollouts',
        { app: name, images: [`${imageOf(name)}:v2-unready`] },
        BEARER,
      );
      const verdict = world.http('GET', `/api/v1/rollouts/${json.id}?wait=60`);
      await untilInGit(world.rig, name, 'v2-unready');
      assert.equal((await world.http('POST', `/api/v1/rollouts/${json.id}/cancel`, undefined, BEARER)).code, 202);
      expectResult((await verdict).json, 'cancelled');
      assert.match((await world.http('GET', `/?app=${name}`)).text, new RegExp(`rollout=${json.id}.*cancelled`, 's'));
    },
  });
});
