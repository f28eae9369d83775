import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { startRig } from '../../dev/rig/rig.js';
import {
  appFiles,
  BEARER,
  createApp,
  expectResult,
  imageOf,
  liveImages,
  pushFiles,
  repoUrl,
  type Rig,
  sampleApp,
  scratchDir,
  sharedRig,
  uniqueName,
  until,
  untilHealthy,
  untilInGit,
  World,
} from '../support/index.js';
import { FaultyProxy } from '../support/proxy.js';

describe('a worker with two Argo CDs', function () {
  this.timeout(180_000);
  /** Each Argo CD has an app of this name, with files of its own. */
  const name = uniqueName('twin');
  const path = `${scratchDir('config')}/slipway.yaml`;
  let rig: Rig;
  let second: Awaited<ReturnType<typeof startRig>>;
  let proxy: FaultyProxy;
  let world: World;

  const configure = (entry: object) => writeFileSync(path, JSON.stringify({ argo: [{ name: 'eu', ...entry }] }));
  const overRest = () => configure({ url: proxy.url, token: { env: 'EU_TOKEN' } });
  const untilConnections = (count: number) =>
    until('a new connection', () => world.worker.log().split('connecting to an Argo CD').length > count);
  const deploy = (app: string, tag: string, ...flags: string[]) =>
    world.result('deploy', app, '--image', `${imageOf(name)}:${tag}`, '--timeout', '60s', ...flags);
  const rows = async () => (await world.http('GET', '/api/v1/apps')).json;
  const inSecond = (app: string, repo: string) =>
    createApp(second, app, {
      spec: { source: { repoURL: repoUrl(rig, repo), path: `apps/${name}`, targetRevision: 'main' } },
    });

  before(async () => {
    [rig, second] = await Promise.all([sharedRig(), startRig()]);
    const { url, username, password } = rig.git;
    await second.kube.patch('/api/v1/namespaces/argocd/secrets/git', { stringData: { url, username, password } });
    pushFiles(rig, `${name}-eu`, appFiles(name));
    await Promise.all([sampleApp(rig, { name }), inSecond(name, `${name}-eu`).then(() => untilHealthy(second, name))]);
    proxy = await FaultyProxy.start(second.argo.url);
    proxy.stall();
    overRest();
    world = await World.create(rig, { env: { SLIPWAY_CONFIG: path, EU_TOKEN: second.argo.token } });
    await world.startWorker();
  });

  after(async () => {
    await world?.killWorker();
    await second?.stop();
  });

  it('serves the default one while the other hangs from the start', async () => {
    const [result, unknown] = await Promise.all([deploy(name, 'v2'), deploy(`ue:${name}`, 'v2')]);
    expectResult(result, 'deployed');
    assert.match(result.warnings.join(), /never seen the apps of the Argo CD eu/);
    expectResult(unknown, 'refused', 'app-not-found');
    assert.match(unknown.reason.message, /lists eu\./);
    const [page, metrics] = await Promise.all([world.http('GET', `/?app=${name}`), world.http('GET', '/metrics')]);
    assert.match(page.text, /Argo CD eu: /);
    assert.match(metrics.text, /slipway_argo_unavailable\{argo="default"\} 0\nslipway_argo_unavailable\{argo="eu"\} 1/);
  });

  it("deploys to the other's app of the same name, while its transport changes", async () => {
    configure({ kubeconfig: second.kubernetes.kubeconfig });
    await untilConnections(1);
    proxy.heal();
    const deploying = deploy(`eu:${name}`, 'v3-slow4');
    await untilInGit(rig, `${name}-eu`, 'v3-slow4');
    overRest();
    await untilConnections(2);
    const result = await deploying;
    expectResult(result, 'deployed');
    assert.deepEqual(
      [result.app, await liveImages(second, name), await liveImages(rig, name)],
      [`eu:argocd/${name}`, [`${imageOf(name)}:v3-slow4`], [`${imageOf(name)}:v2`]],
    );
    const [list, doctor] = await Promise.all([
      world.cli('list', `eu:${name}`, '--json'),
      world.asWorker({}, 'doctor', `eu:${name}`),
    ]);
    assert.deepEqual(
      list.json.map(({ id }) => id),
      [result.id],
    );
    await until('the list of apps to name the rollout', async () =>
      (await rows()).some(({ app, rollout }) => app === result.app && rollout === result.id),
    );
    assert.equal(doctor.code, 0, doctor.stdout);
    assert.match(doctor.stdout, /Argo CD \(eu\).* sets .*:v3-slow4/s);
  });

  it('holds a lock on a pattern in both', async () => {
    const lock = (app: string) => world.http('POST', '/api/v1/locks', { app, reason: 'incident' }, BEARER);
    assert.match((await lock('ue:*')).text, /no Argo CD named ue/);
    await lock(`${name}*`);
    const results = await Promise.all([deploy(name, 'v5'), deploy(`eu:${name}`, 'v5')]);
    await world.http('DELETE', `/api/v1/locks?app=${name}*`, undefined, BEARER);
    for (const result of results) expectResult(result, 'refused', 'locked');
  });

  it('refuses a file that the other reads, also once that hangs', async () => {
    await inSecond('reader', name);
    await until('the reader to show', async () => (await rows()).some(({ app }) => app === 'eu:argocd/reader'));
    proxy.stall();
    const result = await deploy(name, 'v6');
    expectResult(result, 'refused', 'cannot-write');
    assert.match(result.reason.message, /shared with eu:argocd\/reader/);
    await until('only the other to be unknown', async () => {
      const listed = await rows();
      const healthOf = (id: string) => listed.find(({ app }) => app === id).health;
      return healthOf(`argocd/${name}`) === 'Healthy' && healthOf(`eu:argocd/${name}`) === 'Unknown';
    });
  });
});
