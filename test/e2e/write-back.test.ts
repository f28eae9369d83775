import assert from 'node:assert/strict';
import {
  appFiles,
  bareRepo,
  concurrently,
  createApp,
  deployment,
  expectResult,
  fileAt,
  git,
  head,
  imageOf,
  liveImages,
  MANAGED,
  pushFiles,
  repoUrl,
  type Rig,
  sampleApp,
  sharedWorld,
  uniqueName,
  until,
  untilHealthy,
} from '../support/index.js';

describe('write-back', () => {
  let world: Awaited<ReturnType<typeof sharedWorld>>, rig: Rig;
  before(async function () {
    this.timeout(180_000);
    world = await sharedWorld();
    ({ rig } = world);
  });

  const source = (name: string, more = {}) => ({
    repoURL: repoUrl(rig, name),
    path: `apps/${name}`,
    targetRevision: 'main',
    ...more,
  });

  async function assertDeploys(name: string, tag: string, path: string, namespace = 'argocd'): Promise<void> {
    const [base, image] = [head(rig, name), `${imageOf(name)}:${tag}`];
    const result = await world.result('deploy', `${namespace}/${name}`, '--image', image);
    expectResult(result, 'deployed');
    assert.deepEqual(result.previousImages, [`${imageOf(name)}:v1`]);
    assert.equal(git(bareRepo(rig, name), 'diff', '--name-only', base, 'main').trim(), path);
    assert.deepEqual(await liveImages(rig, name), [image]);
  }

  concurrently({
    async 'edits the value file that wins among those of a glob, by ref and through a variable'() {
      const name = uniqueName();
      const helm = { valueFiles: ['$values/env/$ARGOCD_APP_NAME/**/*.yaml'] };
      await sampleApp(rig, {
        name,
        files: { [`env/${name}/z.yaml`]: 'image: {tag: v0}\n', [`env/${name}/eu/a.yaml`]: 'image: {tag: v1}\n' },
        spec: {
          source: undefined,
          sources: [source(name, { helm }), source(name, { path: undefined, ref: 'values' })],
        },
      });
      await assertDeploys(name, '1.10', `env/${name}/eu/a.yaml`);
    },

    async "overrides the spec of an app outside Argo CD's namespace"() {
      const name = uniqueName();
      await sampleApp(rig, {
        name,
        namespace: 'team-a',
        annotations: { ...MANAGED, 'slipway/override-file': 'true' },
        files: appFiles(name, 'helm', 'v0'),
        spec: { source: source(name, { helm: { parameters: [{ name: 'image.tag', value: 'v1' }] } }) },
      });
      await assertDeploys(name, '20240101', `apps/${name}/.argocd-source-team-a_${name}.yaml`, 'team-a');
    },

    async 'gives an overlay an entry with a digest, and leaves its base'() {
      const name = uniqueName();
      pushFiles(rig, name, {
        'base/kustomization.yaml': 'resources: [deployment.yaml]\n',
        'base/deployment.yaml': deployment(name, `${imageOf(name)}:v1`, 1),
        [`apps/${name}/kustomization.yaml`]: 'resources:\r\n- ../../base\r\n',
      });
      await createApp(rig, name);
      await untilHealthy(rig, name);
      await assertDeploys(name, `v2@sha256:${'b'.repeat(64)}`, `apps/${name}/kustomization.yaml`);
    },

    async 'refuses a directory that an app on HEAD reads too, and a file over 5 MB'() {
      const name = await sampleApp(rig, { kind: 'plain' });
      await createApp(rig, `${name}-twin`, {
        spec: { source: source(name, { targetRevision: 'HEAD' }), syncPolicy: {} },
      });
      await until(
        'the twin to be seen',
        async () => (await world.deploy(name, 'v2', '--dry-run')).status === 'refused',
      );
      const shared = await world.deploy(name, 'v2');
      expectResult(shared, 'refused', 'cannot-write');
      assert.match(shared.reason.message, new RegExp(`shared with argocd/${name}-twin`));

      pushFiles(rig, name, { [`apps/${name}/large.yaml`]: '# padding\n'.repeat(600_000) });
      const large = await world.deploy(name, 'v2');
      expectResult(large, 'refused', 'cannot-write');
      assert.match(large.reason.message, /large.yaml.*5 MB/);
      assert.match(fileAt(rig, name, `apps/${name}/deployment.yaml`), /:v1$/m);
    },
  });
});
