import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { Outage } from '../../../src/domain/common/errors.js';
import { createAppRows } from '../../../src/observer/app-list.js';
import { connectionsOf, scriptedFleet, viewOf } from './scripted-fleet.js';

const many = Array.from({ length: 100 }, (_, index) => viewOf(`app-${index}`));
const away = () => Promise.reject(new Outage('argo-unreachable', 'no route'));

/** Lets this much time pass before it waits for `answer`. */
async function after<T>(milliseconds: number, answer: Promise<T>): Promise<T> {
  await new Promise(setImmediate);
  mock.timers.tick(milliseconds);
  return answer;
}

describe('the list of apps', () => {
  beforeEach(() => mock.timers.enable({ apis: ['setTimeout'] }));
  afterEach(() => mock.timers.reset());

  it('is sorted by name, has the version from git or else the images of the workloads, and says which', async () => {
    const fleet = scriptedFleet('kubernetes', viewOf('c'), viewOf('b'), viewOf('a'));
    fleet.resolve('a', { revisions: ['c1'], images: ['shop/a:v2'], rollout: 'r1' });
    fleet.resolve('b', { revisions: ['c1'] });
    assert.deepEqual(
      (await createAppRows(fleet)()).map(
        ({ app, images, rollout, missing = '' }) => `${app} ${images} ${rollout} ${missing}`,
      ),
      ['argocd/a shop/a:v2 r1 ', 'argocd/b shop/b:live null ', 'argocd/c shop/c:live null version'],
    );
  });

  it('reads a single app from the server, and does without a git that is silent', async () => {
    const fleet = scriptedFleet('kubernetes', viewOf('a'));
    fleet.versions.resolve = () => new Promise(() => {});
    const appRows = createAppRows(fleet);
    assert.deepEqual((await after(5000, appRows('argocd/a')))[0].images, ['shop/a:live']);
    assert.deepEqual(await appRows('argocd/none'), []);
    assert.deepEqual(fleet.state.calls, ['view argocd/a', 'view argocd/none']);
  });

  for (const [transport, workloads, missing] of [
    ['kubernetes', 1, ['version']],
    ['api', 0, ['workloads', 'version']],
  ] as const) {
    it(`costs one read for many apps and readers, by the transport ${transport}`, async () => {
      const fleet = scriptedFleet(transport, ...many);
      const appRows = createAppRows(fleet);
      const answers = await Promise.all(Array.from({ length: 10 }, () => appRows()));
      assert.deepEqual(fleet.state.calls, ['list', 'read argocd/app-0']);
      for (const rows of answers) assert.equal(rows.length, many.length);
      for (const row of answers[0])
        assert.deepEqual([row.health, row.workloads.length, row.missing], ['Healthy', workloads, missing]);
    });
  }

  it('is never from before it was asked for', async () => {
    const fleet = scriptedFleet('kubernetes', viewOf('a'));
    const appRows = createAppRows(fleet);
    await appRows();
    fleet.change('a', viewOf('a', { ready: false }));
    assert.equal((await after(250, appRows()))[0].health, 'Progressing');
    const { app } = (await fleet.connection.view('argocd/a'))!;
    fleet.change('a', { app, workloads: [] });
    assert.deepEqual((await after(250, appRows()))[0].workloads, []);
    fleet.resolve('a', { revisions: ['c1'], rollout: 'r1' });
    assert.equal((await after(250, appRows()))[0].rollout, 'r1');
    fleet.connection.application = away;
    await assert.rejects(after(250, appRows()), /no route/);
  });

  it('fails when the watch is down', async () => {
    const fleet = scriptedFleet('api', ...many);
    fleet.state.isDown = true;
    await assert.rejects(createAppRows(fleet)(), { code: 'argo-unreachable' });
  });

  it('does not fail for one app that cannot be read', async () => {
    const fleet = scriptedFleet('api', ...many);
    const { application } = fleet.connection;
    fleet.connection.application = (app) => (app === 'argocd/app-0' ? away() : application(app));
    assert.equal((await createAppRows(fleet)()).length, many.length);
  });

  describe('of a few apps whose workloads no watch shows', () => {
    it('reads those, and again as soon as an app changes', async () => {
      const fleet = scriptedFleet('api', viewOf('a'));
      const appRows = createAppRows(fleet);
      const status = async () => (await after(250, appRows()))[0].workloads[0].status;
      assert.equal(await status(), 'healthy');
      const changed = viewOf('a', { ready: false });
      changed.app.metadata.resourceVersion = '2';
      fleet.change('a', changed);
      assert.equal(await status(), 'unhealthy');
    });

    it('says which it lacks, for a cluster that is away or silent', async () => {
      const fleet = scriptedFleet('api', viewOf('far'), viewOf('near'), viewOf('silent'));
      const { view } = fleet.connection;
      const failures = { 'argocd/far': away, 'argocd/silent': () => new Promise(() => {}) };
      fleet.connection.view = (app) => (failures[app] ?? view)(app);
      const appRows = createAppRows(fleet);
      assert.deepEqual(
        (await after(2000, appRows())).map(({ workloads, missing }) => `${workloads.length} ${missing}`),
        ['0 workloads,version', '1 version', '0 workloads,version'],
      );
      await assert.rejects(appRows('argocd/far'), /no route/);
    });
  });

  describe('of several Argo CDs', () => {
    function two() {
      const [one, other] = [scriptedFleet('api', viewOf('b')), scriptedFleet('kubernetes', viewOf('a'), viewOf('c'))];
      const both = { argo: connectionsOf(one, other), versions: one.versions };
      const rows = async (app?: string) =>
        (await createAppRows(both)(app)).map((row) => `${row.app} ${row.health} ${row.unavailable ?? row.images}`);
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
      const { other, rows } = two();
      other.connection.application = other.connection.view = () => new Promise(() => {});
      const listing = rows();
      await new Promise(setImmediate);
      mock.timers.tick(2000);
      assert.match((await listing).join('\n'), /a Unknown No answer .* within 2s\.\nargocd\/b Healthy/);
    });
  });
});
