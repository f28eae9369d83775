import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import type { Condition } from '../../../src/domain/common/cluster.js';
import { statusAfterDispatch } from '../../../src/domain/synthesis/status.js';
import {
  appFiles,
  commitsSince,
  concurrently,
  expectResult,
  fileAt,
  head,
  imageOf,
  liveImages,
  repoUrl,
  uniqueName,
  until,
} from '../../support/index.js';
import { COMPOSITIONS, CONFIG_MAPS, Platform, SYNTHESIZERS } from './platform.js';

describe('the scheduler', () => {
  let platform: Platform;
  before(async () => (platform = await Platform.start()));
  after(() => platform.stop());

  const generated = (name: string): string => fileAt(platform.rig, name, `apps/${name}/${name}.generated.yaml`);
  const waitingFor = async (name: string): Promise<string | undefined> => {
    const { pending } = await platform.world.cli('compositions', '--json').then(({ json }) => json);
    return pending.find((op: { composition: string }) => op.composition === `team-a/${name}`)?.waitingFor;
  };

  concurrently({
    async 'waits for a Synthesizer and an input, follows the input, and commits nothing for equal output'() {
      const { rig, world } = platform;
      const name = await platform.application();
      const waits = (what: RegExp) =>
        until(`a wait for ${what}`, async () => what.test((await platform.status(name)).waitingFor ?? ''));
      await platform.composition(name, { bindings: [{ key: 'settings', resource: { name } }] });
      await waits(/Synthesizer/);
      await platform.synthesizer(name, { refs: [{ key: 'settings', resource: { version: 'v1', kind: 'ConfigMap' } }] });
      await waits(/ConfigMap/);
      await rig.kube.create(CONFIG_MAPS, { metadata: { name }, data: { color: 'red' } });
      const first = await platform.untilVerdict(name, 'InitialSynthesis');
      const result = await world.result('status', first.rollout!.id);
      assert.deepEqual(
        [result.kind, result.commit, result.images],
        ['synthesis', head(rig, name), await liveImages(rig, name)],
      );

      await rig.kube.patch(`${CONFIG_MAPS}/${name}`, { data: { color: 'no' } });
      const { commit } = await platform.untilVerdict(name, 'InputModified');
      assert.match(generated(name), /value: "no"/);

      await rig.kube.patch(`${COMPOSITIONS}/${name}`, {
        metadata: { annotations: { 'slipway/force-resynthesis': '1' } },
      });
      await platform.untilVerdict(name, 'ForcedResynthesis');
      assert.deepEqual([head(rig, name), platform.renders(name).length], [commit, 3]);
    },

    async 'halts a bad Synthesizer at its first victim, rolls that back, and resumes with the next generation'() {
      const fleet = uniqueName('fleet');
      const annotations = { 'slipway/rollback': 'true' };
      const names = await Promise.all([0, 1].map(() => platform.application({ annotations })));
      await platform.synthesizer(fleet);
      await Promise.all(names.map((name) => platform.composition(name, { synthesizer: { name: fleet } })));
      await Promise.all(names.map((name) => platform.untilVerdict(name, 'InitialSynthesis')));

      await platform.retag(fleet, 'v2-crash');
      const halted = async (): Promise<Condition | undefined> =>
        (await platform.rig.kube.get(`${SYNTHESIZERS}/${fleet}`)).status.conditions.find(
          ({ status }: Condition) => status === 'True',
        );
      const { message = '' } = await until('the halt', halted);
      const [victim = '', spared = ''] = message.includes(names[0]!) ? names : names.toReversed();
      assert.match((await waitingFor(spared)) ?? '', /halted/);
      assert.deepEqual([platform.renders(victim), platform.renders(spared)], [['v1', 'v2-crash'], ['v1']]);
      assert.deepEqual(await liveImages(platform.rig, victim), [`${imageOf(victim)}:v1`]);

      await platform.retag(fleet, 'v3');
      await Promise.all(names.map((name) => platform.untilVerdict(name, 'SynthesizerModified')));
      assert.equal(await halted(), undefined);
    },

    async 'rolls back bad output that an earlier synthesis committed'() {
      const { rig } = platform;
      const annotations = { 'slipway/rollback': 'true', 'slipway/max-restarts': '3' };
      const name = await platform.application({ annotations });
      await Promise.all([platform.synthesizer(name), platform.composition(name)]);
      await platform.untilVerdict(name, 'InitialSynthesis');
      await platform.setValues(name, { tag: 'v2-crash' });
      await platform.untilVerdict(name, 'CompositionModified', 'running');
      await rig.kube.patch(`${COMPOSITIONS}/${name}`, {
        metadata: { annotations: { 'slipway/force-resynthesis': '1' } },
      });
      await platform.untilVerdict(name, 'ForcedResynthesis', 'failed');
      assert.deepEqual(await liveImages(rig, name), [`${imageOf(name)}:v1`]);
    },

    async 'renders a Helm chart, once a lock is lifted'() {
      const { rig, world } = platform;
      const name = await platform.application({
        files: (app) =>
          Object.fromEntries(Object.entries(appFiles(app)).map(([path, text]) => [`charts/${path}`, text])),
      });
      await world.cli('lock', name, '--reason', 'an incident');
      await platform.synthesizer(name, {
        function: undefined,
        helm: { repoURL: repoUrl(rig, name), path: `charts/apps/${name}` },
      });
      await platform.composition(name, { values: { image: { tag: 'v7' } } });
      assert.match(await until('the op to be held', () => waitingFor(name)), /an incident/);
      await world.cli('unlock', name);
      await platform.untilVerdict(name, 'InitialSynthesis');
      assert.deepEqual(await liveImages(rig, name), [`${imageOf(name)}:v7`]);
    },

    async 'shows each refusal and failure in kubectl get, and leaves git as it was'() {
      const { rig } = platform;
      const name = await platform.application();
      const [base, intruder] = [head(rig, name), uniqueName('intruder')];
      const shows = (who: string, message: RegExp) =>
        until(`${message} in the status`, async () => message.test((await platform.status(who)).error ?? ''));
      await platform.synthesizer(name);
      await platform.composition(intruder, { synthesizer: { name }, application: name });
      await platform.composition(name, { values: { tag: 'broken' } });
      await Promise.all([shows(intruder, /slipway\/composition/), shows(name, /the database is away/)]);
      assert.match(await platform.kubectl('get', 'composition', name, '-n', 'team-a'), /the database is away/);

      const refs = [{ key: 'token', resource: { version: 'v1', kind: 'Secret', name: 'token' } }];
      await rig.kube.patch(`${SYNTHESIZERS}/${name}`, { spec: { refs } });
      await shows(name, /Secret/);
      assert.deepEqual([head(rig, name), platform.renders(intruder)], [base, []]);
      await Promise.all([name, intruder].map((one) => rig.kube.remove(`${COMPOSITIONS}/${one}`)));
    },

    async 'has the doctor find a function that the worker lacks'() {
      await platform.synthesizer(uniqueName('stray'), { function: { name: 'absent' } });
      const { code, stdout } = await platform.world.asWorker({}, 'doctor');
      assert.match(`${code} ${stdout}`, /^1 .*no function "absent"/s);
    },

    async 'stops a replaced render, which never writes'() {
      const { name, id } = await platform.stuckInRender({ tag: 'stale' });
      const base = head(platform.rig, name);
      await platform.setValues(name, { tag: 'fresh', waitWhile: null });
      await platform.untilVerdict(name, 'CompositionModified');
      expectResult(await platform.world.result('status', id), 'superseded');
      assert.equal(commitsSince(platform.rig, name, base), 1);
      assert.match(generated(name), /:fresh/);
    },

    async 'starts a synthesis that a terminated scheduler had only claimed'() {
      const { rig, world } = platform;
      const name = await platform.application();
      await world.cli('lock', name, '--reason', 'keeps the scheduler away');
      const [synthesizer, composition] = await Promise.all([platform.synthesizer(name), platform.composition(name)]);
      const uuid = randomUUID();
      const status = statusAfterDispatch({ composition, synthesizer, reason: 'InitialSynthesis' }, uuid, Date.now());
      await rig.kube.patch(`${COMPOSITIONS}/${name}/status`, { status });
      assert.equal((await platform.untilVerdict(name, 'InitialSynthesis')).uuid, uuid);
    },

    async 'comes back when it is terminated, and retries a synthesis that was'() {
      const { name, id, release } = await platform.stuckInRender();
      for (const workflow of ['slipway-scheduler', id])
        assert.equal((await platform.world.temporal('workflow', 'terminate', '-w', workflow)).code, 0);
      await until('the repair', async () => (await platform.status(name)).error?.includes('terminated'));
      release();
      assert.equal((await platform.untilVerdict(name, 'Retry')).attempts, 2);
    },
  });

  it('finishes a synthesis whose worker was killed, with one commit', async () => {
    const { name, id, release } = await platform.stuckInRender();
    const base = head(platform.rig, name);
    await platform.world.killWorker();
    release();
    await platform.world.startWorker();
    const { rollout } = await platform.untilVerdict(name, 'InitialSynthesis');
    assert.deepEqual([rollout?.id, commitsSince(platform.rig, name, base)], [id, 1]);
  });
});
