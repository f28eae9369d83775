import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { Outage } from '../../../src/domain/common/errors.js';
import { appRows, observedRow } from '../../../src/observer/app-rows.js';
import { connectionsOf, scriptedFleet, viewOf } from './scripted-fleet.js';

const many = Array.from({ length: 100 }, (_, index) => viewOf(`app-${index}`));

describe('appRows', () => {
  afterEach(() => mock.timers.reset());

  it('lists apps by name, with the version from git or else the images of the workloads', async () => {
    const fleet = scriptedFleet('kubernetes', viewOf('c'), viewOf('b'), viewOf('a'));
    fleet.resolve('a', { revisions: ['c1'], images: ['shop/a:v2'], rollout: 'r1' });
    fleet.resolve('b', { revisions: ['c1'] });
    fleet.versions.resolve = () => Promise.reject(new Outage('git-unreachable', 'git is away.'));
    assert.deepEqual(
      (await appRows(fleet)).map(({ app, images, rollout }) => `${app} ${images} ${rollout}`),
      ['argocd/a shop/a:v2 r1', 'argocd/b shop/b:live null', 'argocd/c shop/c:live null'],
    );
    assert.deepEqual([(await appRows(fleet, 'argocd/b')).length, await appRows(fleet, 'argocd/none')], [1, []]);
  });

  it('fails when Argo CD does, and asks no further', async () => {
    const fleet = scriptedFleet('api', ...many);
    const view = mock.fn(() => Promise.reject(new Outage('argo-unreachable', 'away')));
    Object.assign(fleet.connection, { view, whyUnavailable: () => 'away' });
    await assert.rejects(appRows(fleet), { code: 'argo-unreachable' });
    assert.ok(view.mock.callCount() <= 16);
  });

  it('lists an app whose own cluster is away without workloads, and says why when asked for it alone', async () => {
    const fleet = scriptedFleet('api', viewOf('far'), viewOf('near'));
    const { view } = fleet.connection;
    fleet.connection.view = (app) =>
      app === 'argocd/far' ? Promise.reject(new Outage('argo-unreachable', 'no route')) : view(app);
    assert.deepEqual(
      (await appRows(fleet)).map(({ workloads }) => workloads.length),
      [0, 1],
    );
    await assert.rejects(appRows(fleet, 'argocd/far'), /no route/);
  });

  describe('of several Argo CDs', () => {
    function two() {
      const [one, other] = [scriptedFleet('api', viewOf('b')), scriptedFleet('kubernetes', viewOf('a'), viewOf('c'))];
      const both = { argo: connectionsOf(one, other), versions: one.versions };
      const rows = async (app?: string) =>
        (await appRows(both, app)).map((row) => `${row.app} ${row.health} ${row.unavailable ?? row.images}`);
      return { one, other, rows };
    }

    it('shows nothing but the ids of the apps of one that is unavailable, and fails if all are', async () => {
      const { one, other, rows } = two();
      const b = 'argocd/b Healthy shop/b:live';
      assert.deepEqual(await rows(), ['argocd/a Healthy shop/a:live', b, 'argocd/c Healthy shop/c:live']);
      other.state.isDown = true;
      assert.deepEqual(await rows(), ['argocd/a Unknown away', b, 'argocd/c Unknown away']);
      assert.deepEqual(await rows('argocd/b'), [b]);
      await assert.rejects(rows('argocd/a'), { code: 'argo-unreachable' });
      one.state.isDown = true;
      await assert.rejects(rows(), { code: 'argo-unreachable' });
    });

    it('does not wait for one that hangs before its watch has noticed', async () => {
      mock.timers.enable({ apis: ['setTimeout'] });
      const { other, rows } = two();
      other.connection.application = other.connection.view = () => new Promise(() => {});
      const listing = rows();
      await new Promise(setImmediate);
      mock.timers.tick(2000);
      assert.match((await listing).join('\n'), /a Unknown No answer .* within 2s\.\nargocd\/b Healthy/);
    });
  });

  it('waits for a silent git once, not once for each app', async () => {
    mock.timers.enable({ apis: ['setTimeout', 'Date'] });
    const fleet = scriptedFleet('kubernetes', ...many);
    fleet.versions.resolve = () => new Promise(() => {});
    const rows = appRows(fleet);
    await new Promise(setImmediate);
    mock.timers.tick(5000);
    assert.equal((await rows).length, many.length);
  });

  it('gives up on a fleet that Argo CD shows too slowly', async () => {
    mock.timers.enable({ apis: ['Date'] });
    const fleet = scriptedFleet('api', ...many);
    fleet.connection.view = async () => (mock.timers.tick(1000), many[0]);
    await assert.rejects(appRows(fleet), /did not show 100 apps within 20s: ask for one app/);
  });
});

describe('observedRow', () => {
  const { app, workloads = [] } = viewOf('a');

  it('leaves hooks out', () =>
    assert.deepEqual(
      observedRow({ app, workloads: [...workloads, { ...viewOf('migrate').workloads![0]!, hook: true }] }),
      observedRow({ app, workloads }),
    ));

  it("takes the images of an app in another cluster from its status, and each source's revision", () => {
    const status = { sync: { revisions: ['1.2.0', 'c1', 'c1'] }, summary: { images: ['shop/a:far'] } };
    const row = observedRow({ app: { ...app, status } });
    assert.deepEqual([row.images, row.revision, row.workloads], [['shop/a:far'], '1.2.0,c1', []]);
  });

  it('shows an app that Argo CD has not compared yet', () => {
    const { revision, sync, health } = observedRow({ app: { ...app, status: undefined }, workloads: [] });
    assert.deepEqual([revision, sync, health], [null, 'Unknown', 'Unknown']);
  });
});
