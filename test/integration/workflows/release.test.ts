import assert from 'node:assert/strict';
import { Worker } from '@temporalio/worker';
import { temporalReleases } from '../../../src/client/temporal-releases.js';
import { repairReleases } from '../../../src/controllers/repair-releases.js';
import { Outage, Refusal } from '../../../src/domain/common/errors.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { PROJECT_ROOT, until } from '../../support/index.js';
import { sampleResult, secondsIn } from '../../support/samples.js';
import { sampleRelease } from '../../unit/release/samples.js';
import { useReleaseWorker } from './release-worker.js';
import { failWhenCancelled, gate } from './scripted-worker.js';

const stage = (name, more = {}) => ({ name, apps: ['${service}-${stage}'], ...more });
const digest = (letter) => `sha256:${letter.repeat(64)}`;
const summary = ({ status, reason, stages }) => [status, reason?.code, ...stages.map((one) => one.status)].join(' ');

describe('the release workflow', () => {
  const world = useReleaseWorker([
    { name: 'plain', services: ['plain*'], stages: [stage('dev')] },
    { name: 'quick', services: ['quick'], stages: [stage('dev'), stage('prod')] },
    { name: 'pair', services: ['pair*'], stages: [stage('prod', { approval: { count: 2 } })] },
    { name: 'brief', services: ['brief'], stages: [stage('prod', { approval: { timeout: '1s' } })] },
    { name: 'pinned', services: ['pin*'], pin: true, stages: [stage('dev'), stage('prod', { approval: {} })] },
    {
      name: 'wide',
      services: ['wide*'],
      stages: [stage('prod', { apps: ['${service}-eu', '${service}-us'] }), stage('last')],
    },
    { name: 'standard', services: ['*'], stages: [stage('dev'), stage('prod', { approval: {} })] },
  ]);
  const ends = async (release, expected) => assert.equal(summary(await release.result()), expected);
  const untilWritten = (write) => until(write, () => world.writes.includes(`argocd/${write}`));
  const lock = (app, fields) => world.ledger.setLock({ app: `argocd/${app}`, reason: 'test', by: 'ops', ...fields });
  const historyLength = async ({ handle }) => (await handle.describe()).historyLength;

  async function awaitingApproval(service, tag, fields = {}) {
    const release = await world.start(service, tag, fields);
    await release.reach('prod', 'awaiting-approval');
    return release;
  }

  /** Its `eu` is deployed, and its `us` has met a lock that came after the release had looked. */
  async function halfDeployed(service) {
    world.beforeAdmission[`argocd/${service}-us`] = () =>
      untilWritten(`${service}-eu ${service}:2`).then(() => lock(`${service}-us`));
    const release = await world.start(service, '2');
    await release.reach('prod', 'waiting');
    delete world.beforeAdmission[`argocd/${service}-us`];
    return release;
  }

  it('goes through every stage, tells of it, and replays', async () => {
    const release = await awaitingApproval('shop', '2');
    const { searchAttributes } = await release.handle.describe();
    assert.deepEqual(searchAttributes.SlipwayPhase, ['prod/awaiting-approval']);
    assert.equal((await release.decide('approve', { author: 'ci' })).why, 'own-release');
    assert.deepEqual(world.writesOf('shop'), ['shop-dev shop:2']);
    assert.equal((await release.decide('approve', { subject: 'ann' })).kind, 'counted');

    const result = await release.result();
    assert.equal(summary(result), 'released  passed passed');
    assert.deepEqual([await release.memo(), await world.ledger.getRelease('shop-2')], [result, result]);
    assert.equal((await world.ledger.get(result.stages[1].rollouts[0])).release.stage, 'prod');
    const events = await world.ledger.auditTrail({ apps: ['argocd/shop-prod'], since: 0 }, 10);
    assert.deepEqual(
      events.map(({ action, by, release }) => `${action} ${by} ${release}`),
      ['deploy ci shop-2', 'approve ann shop-2'],
    );
    const told = () => world.notices.filter(({ data }) => data.id === 'shop-2').map(({ type }) => type);
    await until('both notices', () => told().length === 2);
    assert.deepEqual(told().sort(), ['release.awaiting-approval', 'release.finished']);

    const workflowBundle = { codePath: `${PROJECT_ROOT}dist/workflows.bundle.js` };
    await Worker.runReplayHistory({ workflowBundle }, await release.handle.fetchHistory(), release.id);
  });

  it('counts different people, and takes no signal as verified', async () => {
    const release = await awaitingApproval('pair', '2');
    for (const junk of [[], [null], ['ann'], [{ author: 7 }]]) await release.handle.signal('approve', ...junk);
    await release.handle.signal('approve', { author: 'ann', subject: 'root' });
    await release.handle.signal('approve', { author: 'ann' });
    assert.equal((await release.decide('approve', { subject: 'ann' })).why, 'repeated');
    await release.decide('approve', { subject: 'bob' });
    const [{ approvals }] = (await release.result()).stages;
    assert.deepEqual(
      approvals.map(({ by, verified }) => `${by} ${verified}`),
      ['ann false', 'bob true'],
    );
  });

  it('keeps no approval that came early, and can be rejected', async () => {
    const dev = gate();
    world.verdicts['early-dev early:2'] = () => dev.opened;
    const release = await world.start('early', '2');
    await release.handle.signal('approve', { author: 'ann' });
    dev.open();
    await release.reach('prod', 'awaiting-approval');
    assert.equal((await release.decide('reject', { author: 'bob', reason: 'not today' })).kind, 'counted');
    await ends(release, 'rejected rejected passed pending');
  });

  it('expires', async () => ends(await world.start('brief', '2'), 'cancelled approval-expired pending'));

  it('finishes a running stage, and then takes the newest that waits', async () => {
    const first = gate();
    world.verdicts['plain-next-dev plain-next:2'] = () => first.opened;
    const oldest = await world.start('plain-next', '2');
    await untilWritten('plain-next-dev plain-next:2');
    const middle = await world.start('plain-next', '3');
    await middle.reach('dev', 'waiting');
    const newest = await world.start('plain-next', '4');
    await ends(middle, 'superseded superseded pending');
    first.open();
    await ends(oldest, 'released  passed');
    await ends(newest, 'released  passed');
    assert.deepEqual(world.writesOf('plain-next'), ['plain-next-dev plain-next:2', 'plain-next-dev plain-next:4']);
  });

  it('runs releases that start together one at a time, and never an older after a newer', async () => {
    const inStage = new Set();
    let mostInStage = 0;
    const tags = ['1', '2', '3', '4', '5'];
    world.beforeAdmission['argocd/plain-race-dev'] = ({ images: [image] }) => {
      mostInStage = Math.max(mostInStage, inStage.add(image).size);
    };
    for (const tag of tags)
      world.verdicts[`plain-race-dev plain-race:${tag}`] = () => void inStage.delete(`plain-race:${tag}`);
    const releases = [];
    for (const tag of tags) releases.push(await world.start('plain-race', tag));
    await Promise.all(releases.map((release) => release.result()));
    const writes = world.writesOf('plain-race');
    assert.deepEqual([mostInStage, writes, writes.at(-1)], [1, writes.toSorted(), 'plain-race-dev plain-race:5']);
  });

  it('is not superseded by a newer one that fails earlier, but by a hotfix, which still needs approval', async () => {
    world.verdicts['hot-dev hot:3'] = () => outcomeFor('crash-loop', 'It crashes.');
    const older = await awaitingApproval('hot', '2');
    await ends(await world.start('hot', '3'), 'failed crash-loop failed pending');
    assert.equal((await older.memo()).status, 'running');

    await lock('hot-prod');
    const hotfix = await awaitingApproval('hot', '4', { skip: ['dev'], breakGlass: 'outage' });
    await ends(older, 'superseded superseded passed pending');
    await hotfix.decide('approve', { author: 'ann' });
    await ends(hotfix, 'released  skipped passed');
    const events = await world.ledger.auditTrail({ apps: ['argocd/hot-dev'], since: 0 }, 10);
    assert.equal(events.find(({ action }) => action === 'break-glass').reason, 'outage');
  });

  it('adds no history under a lock, and the leader repairs a lost wake', async () => {
    await lock('plain-lock-dev');
    const release = await world.start('plain-lock', '2');
    await release.reach('dev', 'waiting');
    await release.handle.query('status');
    const before = await historyLength(release);
    await repairReleases(world.services);
    assert.equal(await historyLength(release), before);
    await world.ledger.removeLock('argocd/plain-lock-dev');
    await repairReleases(world.services);
    await ends(release, 'released  passed');
  });

  it('waits again for a lock that comes before an admission, until that expires', async () => {
    const release = await halfDeployed('wide-late');
    await lock('wide-late-us', { until: new Date(Date.now() + 1000).toISOString() });
    await release.handle.signal('wake');
    await ends(release, 'released  passed passed');
    assert.deepEqual(
      world.writesOf('wide-late').map((write) => write.split(' ')[0]),
      ['wide-late-eu', 'wide-late-us', 'wide-late-last'],
    );
  });

  it('tells of the apps that keep its version if it ends during that wait', async () => {
    const release = await halfDeployed('wide-half');
    await release.handle.signal('cancel', { author: 'ann' });
    assert.match((await release.result()).warnings.join(), /wide-half-eu keeps this version/);
  });

  it('is withdrawn by a block, even if no wake comes before the approval', async () => {
    const release = await awaitingApproval('blocked', '2');
    await world.ledger.setBlock({ image: 'blocked:2', reason: 'CVE', by: 'ops', since: new Date().toISOString() });
    await release.handle.signal('approve', { author: 'ann' }).catch(() => undefined);
    await ends(release, 'cancelled withdrawn passed pending');
  });

  it('is withdrawn by a block that comes during its last stage', async () => {
    world.verdicts['plain-last-dev plain-last:2'] = async () => {
      await world.ledger.setBlock({ image: 'plain-last:2', reason: 'CVE', by: 'ops', since: new Date().toISOString() });
    };
    await ends(await world.start('plain-last', '2'), 'cancelled withdrawn passed');
  });

  for (const [kind, expected] of [
    ['restore', 'cancelled withdrawn failed pending'],
    ['deploy', 'superseded superseded failed pending'],
  ]) {
    it(`does not pass a stage after a ${kind} in an app that was done first`, async () => {
      const service = `wide-${kind}`;
      const app = `argocd/${service}-eu`;
      const slower = gate();
      world.verdicts[`${service}-us ${service}:2`] = () => slower.opened;
      const release = await world.start(service, '2');
      const [first] = await until('the first app', async () => {
        const rows = await world.ledger.list({ app, statuses: ['deployed'] }, 1);
        return rows.length > 0 && rows;
      });
      const startedAt = new Date(Date.parse(first.startedAt) + 1).toISOString();
      const change = { images: [`${service}:1`], previousImages: first.images, commit: 'c', status: 'deployed' };
      await world.ledger.save(sampleResult({ ...change, id: `${service}-later`, app, kind, startedAt }));
      slower.open();
      await ends(release, expected);
    });
  }

  it('supersedes nothing at the next stage once it is blocked', async () => {
    const older = await awaitingApproval('late-block', '2');
    world.verdicts['late-block-dev late-block:3'] = async () => {
      await world.ledger.setBlock({ image: 'late-block:3', reason: 'CVE', by: 'ops', since: new Date().toISOString() });
    };
    const newer = await world.start('late-block', '3');
    await ends(newer, 'cancelled withdrawn passed pending');
    const saved = world.saves.filter(({ id }) => id === newer.id).map(({ stages }) => stages[1].status);
    assert.deepEqual([...new Set(saved)], ['pending']);
    await older.decide('approve', { author: 'ann' });
    await ends(older, 'released  passed passed');
  });

  it('pins one digest, and is withdrawn once the tag names another', async () => {
    world.digests['pin:2'] = digest('a');
    const release = await awaitingApproval('pin', '2');
    world.digests['pin:2'] = digest('b');
    await release.decide('approve', { author: 'ann' });
    await ends(release, 'cancelled withdrawn passed pending');
    assert.deepEqual(world.writesOf('pin'), [`pin-dev pin:2@${digest('a')}`]);
  });

  it('stops the others and takes all back if one app fails, and tells of a rollback that fails', async () => {
    world.verdicts['wide-bad-eu wide-bad:2'] = failWhenCancelled;
    world.verdicts['wide-bad-us wide-bad:2'] = () =>
      untilWritten('wide-bad-eu wide-bad:2').then(() => outcomeFor('crash-loop', '-'));
    world.verdicts['wide-bad-us old:1'] = () => outcomeFor('image-pull', 'It is gone.');
    const result = await (await world.start('wide-bad', '2')).result();
    assert.equal(summary(result), 'failed crash-loop failed pending');
    assert.deepEqual(world.writesOf('wide-bad').slice(2).sort(), ['wide-bad-eu old:1', 'wide-bad-us old:1']);
    assert.match(result.warnings.join(), /^argocd\/wide-bad-us may not have gone back.*It is gone/);
  });

  describe('with an app that is unavailable when the stage fails', () => {
    async function halfBack(service) {
      world.unavailable.add(`argocd/${service}-us`);
      world.verdicts[`${service}-eu ${service}:2`] = () => outcomeFor('crash-loop', '-');
      const release = await world.start(service, '2');
      await untilWritten(`${service}-eu old:1`);
      return release;
    }

    it('takes the others back at once, and that one later', async () => {
      const release = await halfBack('wide-down');
      world.unavailable.delete('argocd/wide-down-us');
      await ends(release, 'failed crash-loop failed pending');
      const rollbacks = world.writesOf('wide-down').filter((write) => write.endsWith('old:1'));
      assert.deepEqual(rollbacks, ['wide-down-eu old:1', 'wide-down-us old:1']);
    });

    it('stops waiting for it when cancelled', async () => {
      const release = await halfBack('wide-gone');
      await release.handle.signal('cancel', { author: 'ann' });
      assert.match((await release.result()).warnings.join(), /wide-gone-us was not taken back: A cancel/);
    });
  });

  it('takes nothing back after an outage', async () => {
    world.verdicts['wide-out-us wide-out:2'] = () => outcomeFor('argo-unreachable', '-');
    await ends(await world.start('wide-out', '2'), 'aborted argo-unreachable failed pending');
    assert.equal(world.writesOf('wide-out').length, 2);
  });

  it('gives the reason of a rollout that is refused', async () => {
    world.beforeAdmission['argocd/plain-no-dev'] = () => Promise.reject(new Refusal('cannot-write', 'No place.'));
    await ends(await world.start('plain-no', '2'), 'refused cannot-write failed');
  });

  for (const rollback of [false, true]) {
    it(`is cancelled in a stage ${rollback ? 'with' : 'without'} a rollback`, async () => {
      const service = `plain-${rollback}`;
      world.verdicts[`${service}-dev ${service}:2`] = failWhenCancelled;
      const release = await world.start(service, '2');
      await untilWritten(`${service}-dev ${service}:2`);
      await release.handle.signal('cancel', { author: 'ann', rollback, reason: 'wrong build' });
      const { status, reason, cancelledBy, warnings } = await release.result();
      assert.match(reason.message, /cancelled by ann \(wrong build\)/);
      assert.deepEqual([status, cancelledBy, /still ships/.test(warnings)], ['cancelled', 'ann', !rollback]);
      assert.equal(world.writesOf(service).length, rollback ? 2 : 1);
    });
  }

  it("returns a result after Temporal's own cancel", async () => {
    const release = await awaitingApproval('stop', '2');
    await release.handle.cancel();
    await ends(release, 'cancelled cancelled passed pending');
    assert.equal((await world.ledger.auditTrail({ apps: ['argocd/stop-prod'], since: 0 }, 1))[0].action, 'cancel');
  });

  it('frees the stage of a release that was terminated, once its rollouts have ended', async () => {
    world.verdicts['plain-dead-dev plain-dead:2'] = failWhenCancelled;
    const dead = await world.start('plain-dead', '2');
    await untilWritten('plain-dead-dev plain-dead:2');
    const next = await world.start('plain-dead', '3');
    await next.reach('dev', 'waiting');
    await dead.handle.terminate();
    await until('the repair', async () => {
      await repairReleases(world.services);
      return (await world.ledger.getRelease(dead.id)).status !== 'running';
    });
    const row = await world.ledger.getRelease(dead.id);
    assert.equal(summary(row), 'aborted terminated failed');
    assert.equal((await world.ledger.get(row.stages[0].rollouts[0])).status, 'cancelled');
    await ends(next, 'released  passed');
  });

  it('overwrites what a discarded task left in the ledger', async () => {
    const release = await awaitingApproval('pair-lost', '2');
    const row = await world.ledger.getRelease(release.id);
    await world.ledger.saveRelease({ ...row, version: row.version + 50, warnings: ['discarded'] });
    const answer = await release.decide('approve', { author: 'ann' });
    assert.deepEqual(await world.ledger.getRelease(release.id), answer.release);
  });

  it('overwrites no row from a local activity, which a stalled worker may run for a discarded task', async () => {
    const release = await awaitingApproval('pair-stalled', '2');
    const row = await world.ledger.getRelease(release.id);
    await world.ledger.saveRelease({ ...row, version: row.version + 50, warnings: ['kept'] });
    await release.decide('approve', { author: 'ann' });
    const overwrites = world.saves.filter(({ id, version }) => id === release.id && version > row.version + 50);
    assert.deepEqual(
      overwrites.map((saved) => world.localSaves.has(saved)),
      [false],
    );
  });

  it('is not green for an id that only the ledger knows, once its version is gone', async () => {
    const earlier = sampleRelease('gone', 0, 'passed', { status: 'released' });
    earlier.stages[0].rollouts = ['gone.dev'];
    await world.ledger.saveRelease(earlier);
    const deployed = { app: 'argocd/gone-dev', status: 'deployed', phase: 'done', commit: 'c' };
    await world.ledger.save(sampleResult({ ...deployed, id: 'gone.dev', images: ['shop:gone'] }));
    await world.ledger.save(
      sampleResult({
        ...deployed,
        id: 'later',
        startedAt: secondsIn(9),
        images: ['shop:9'],
        previousImages: ['shop:gone'],
      }),
    );
    assert.equal((await (await world.start('shop', 'gone', {}, 'gone')).result()).status, 'superseded');
  });

  it('refuses bad input, and answers an id that only the ledger knows', async () => {
    await ends(await world.start('plain-bad', '2', { images: 'x' }), 'refused invalid-request');
    const earlier = sampleRelease('old', 0, 'passed', { status: 'released' });
    await world.ledger.saveRelease(earlier);
    assert.deepEqual(await (await world.start('shop', 'old', {}, 'old')).result(), earlier);
    await ends(await world.start('shop', 'new', {}, 'old'), 'refused invalid-request');
    assert.deepEqual(await world.ledger.getRelease('old'), earlier);
  });

  it('takes no hotfix that only the ledger knows for a release through every stage', async () => {
    const hotfix = { skip: ['dev'], breakGlass: 'outage' };
    for (const id of ['fix-1', 'fix-2'])
      await world.ledger.saveRelease(sampleRelease(id, 0, 'skipped passed', { ...hotfix, status: 'released' }));
    await ends(await world.start('shop', 'fix-1', {}, 'fix-1'), 'refused invalid-request');
    await ends(await world.start('shop', 'fix-2', hotfix, 'fix-2'), 'released  skipped passed pending');
  });

  it('is attached to as released only if a worker can say that its version stands', async () => {
    const release = await world.start('plain-again', '2');
    await release.result();
    const rolloutsOf = () => Promise.reject(new Outage('no-worker', 'No worker answered.'));
    const attach = (fields) =>
      temporalReleases(world.client, { rolloutsOf }).startRelease({
        id: release.id,
        service: 'plain-again',
        images: ['plain-again:2'],
        ...fields,
      });
    await assert.rejects(attach({}), { code: 'no-worker' });
    await assert.rejects(attach({ skip: ['dev'], breakGlass: 'outage' }), /another release/);
  });

  it('takes few steps between two stages', async () => {
    const release = await world.start('quick', '2');
    await release.result();
    const { events } = await release.handle.fetchHistory();
    const children = events.flatMap((event) => event.startChildWorkflowExecutionInitiatedEventAttributes ?? []);
    assert.deepEqual(
      children.map(({ workflowType }) => workflowType.name),
      ['turn', 'rollout', 'turn', 'rollout', 'notify'],
    );
    // A local activity that is slow on a busy machine is made again as an ordinary one.
    const mayBeLocal = ['admitRelease', 'checkGate', 'recordRelease', 'findWithdrawal'];
    const activities = events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
    assert.deepEqual(
      activities.filter((name) => !mayBeLocal.includes(name)),
      ['checkStages'],
    );
  });
});
