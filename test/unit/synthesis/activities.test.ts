import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { createSynthesisActivities } from '../../../src/activities/synthesis/synthesize.js';
import type { Application } from '../../../src/domain/common/application.js';
import type { Files } from '../../../src/domain/common/files.js';
import type { Written } from '../../../src/domain/rollout/write-result.js';
import { type Composition, type CompositionStatus, RenderError } from '../../../src/domain/synthesis/resources.js';
import { statusAfterCommit } from '../../../src/domain/synthesis/status.js';
import type { Edit, Update } from '../../../src/git/types.js';
import { GeneratedFile } from '../../../src/writeback/generated-file.js';
import { at, composition, inputs, NEWER, synthesis, synthesizer } from './fixtures.js';

const ACCEPTS = { 'slipway/managed': 'true', 'slipway/composition': 'team/shop' };
const ORDER = { composition: 'team/shop', uuid: 'U1', app: 'argocd/shop', startedAt: at(0), deadline: Infinity };

const quietEnvironment = () => new MockActivityEnvironment({}, { logger: new DefaultLogger('ERROR') });

const application = (annotations: Record<string, string>): Application => ({
  metadata: { name: 'shop', namespace: 'argocd', annotations },
  spec: { source: { repoURL: 'https://git.example.com/deploy.git', targetRevision: 'main', path: 'shop' } },
});

const filesAt = (commit: string): Files => ({
  read: async (path) => (path === 'shop/shop.generated.yaml' ? Buffer.from(`# ${commit}\n`) : undefined),
  realPath: async (path) => path,
  list: async () => [],
});

/** One Application, one Composition, and a repository whose head is the commit `bad`. */
function world(annotations: Record<string, string> = ACCEPTS) {
  const state = {
    app: application(annotations) as Application | undefined,
    shop: composition(),
    pushes: 0,
    isStopping: false,
    render: (): Promise<unknown> => Promise.reject(new RenderError('It does not render.')),
    /** By step, the commits that git holds of the synthesis. */
    commits: {} as Record<string, string>,
  };
  const argo = {
    application: async () => state.app,
    signingRules: async () => ({}),
    applications: async () => [],
    knownApplications: async () => ({ kind: 'current', apps: [] }),
  };
  state.shop.status!.lastDeployedCommit = 'good';
  const dependencies = {
    argoNamespaces: () => 'argocd',
    defaults: { timeout: 60_000, acceptSuspended: false },
    argo: { for: () => argo, all: () => [argo] },
    ledger: { blocks: async () => [], isWanted: async () => !state.isStopping },
    store: {
      composition: async () => state.shop,
      async changeComposition(_: string, change: (one: Composition) => CompositionStatus | undefined) {
        const status = change(state.shop);
        state.shop.status = status ?? state.shop.status;
        return status !== undefined;
      },
      synthesizer: async () => synthesizer(),
      input: async () => ({ metadata: NEWER }),
    },
    fleet: { follow: () => () => {} },
    slots: { run: () => state.render() },
    repositories: {
      allows: () => true,
      find: async (_: unknown, { step }: { step: string }) => state.commits[step],
      snapshot: async (_: string, commit: string) => filesAt(commit),
      async update(update: Update<Edit>) {
        const edit = await update.edit(filesAt('bad'), async () => filesAt('bad'));
        if (!(await update.stillWanted())) return { kind: 'withdrawn', mayHaveLanded: false };
        state.pushes++;
        return { kind: 'pushed', commit: 'new', branch: 'main', edit };
      },
    },
    checks: { demandMeasurable() {} },
  } as unknown as Parameters<typeof createSynthesisActivities>[0];
  return { state, dependencies, activities: createSynthesisActivities(dependencies) };
}

describe("a synthesis's activities", () => {
  it('refuse an app that wants pull requests', async () => {
    const { activities } = world({ ...ACCEPTS, 'slipway/pull-request': 'merge' });
    await assert.rejects(activities.admitSynthesis(ORDER, ORDER.app), {
      code: 'cannot-write',
      message: /pull-request/,
    });
  });

  it('verify an app that is marked fire-and-forget', async () => {
    const { activities } = world({ ...ACCEPTS, 'argo-watcher/fire-and-forget': 'true' });
    assert.equal((await activities.admitSynthesis(ORDER, ORDER.app)).settings.fireAndForget, false);
  });

  for (const [title, uuid, expected] of [
    ['record a rollback once it is in git', 'U1', [1, true]],
    ['record no rollback that was withdrawn', 'U0', [0, undefined]],
  ] as const) {
    it(title, async () => {
      const { state, activities } = world();
      await new MockActivityEnvironment().run(() => activities.restoreManifests({ ...ORDER, uuid }, 'bad'));
      assert.deepEqual([state.pushes, state.shop.status?.currentSynthesis?.rolledBack], expected);
    });
  }

  it('push no rollback once the stopping flag is set', async () => {
    const { state, activities } = world();
    state.isStopping = true;
    await new MockActivityEnvironment().run(() => activities.restoreManifests(ORDER, 'bad'));
    assert.equal(state.pushes, 0);
  });

  it('keep a rollback waiting while a newer synthesis may still fail to render', async () => {
    const { state, activities } = world();
    state.shop.status!.inFlightSynthesis = synthesis();
    // The group commit asks again later when `stillWanted` throws; this stand-in passes the error on.
    const restored = quietEnvironment().run(() => activities.restoreManifests(ORDER, 'bad'));
    await assert.rejects(restored, /newer synthesis U2 has not finished/);
    assert.equal(state.pushes, 0);
  });

  it('find the commit of a worker that died, after which it can be rolled back', async () => {
    const { state, activities } = world();
    const write = { ...ORDER, uuid: 'U2' };
    state.shop.status!.inFlightSynthesis = synthesis();
    assert.ok(!('change' in (await activities.findManifestsCommit(write, 'change'))));

    state.commits.change = 'bad';
    const found = await activities.findManifestsCommit(write, 'change');
    assert.ok('change' in found);
    assert.deepEqual([found.change.commit, found.change.committed], ['bad', true]);
    await new MockActivityEnvironment().run(() => activities.restoreManifests(write, 'bad'));
    assert.deepEqual([state.pushes, state.shop.status?.currentSynthesis?.rolledBack], [1, true]);
  });

  it('report the commit that a stalled attempt pushes while the retry renders', async () => {
    const { state, activities } = world();
    state.shop.status!.inFlightSynthesis = synthesis();
    state.render = async () => {
      state.commits.change = 'late';
      state.shop.status = statusAfterCommit(state.shop, 'U2', 'late');
      return { manifests: [] };
    };
    const result = await new MockActivityEnvironment({ attempt: 2 }).run(() =>
      activities.renderAndCommit({ ...ORDER, uuid: 'U2' }),
    );
    assert.deepEqual([(result as Written).change?.commit, state.pushes], ['late', 0]);
    assert.equal(state.shop.status?.currentSynthesis?.synthesized, at(0));
  });

  for (const [what, attempt, expected] of [
    ['the inputs that the first attempt reads', 1, inputs(NEWER, NEWER)],
    ['no newer input on a retry, since the earlier output may still be pushed', 2, inputs({}, NEWER)],
  ] as const) {
    it(`record ${what}`, async () => {
      const { state, activities } = world();
      state.shop.status!.inFlightSynthesis = synthesis({ inputRevisions: inputs().slice(0, 1) });
      await new MockActivityEnvironment({ attempt }).run(() => activities.renderAndCommit({ ...ORDER, uuid: 'U2' }));
      assert.deepEqual(state.shop.status?.inFlightSynthesis?.inputRevisions, expected);
    });
  }

  it('keep no higher revision on a retry, as that of an object that was bound before', async () => {
    const { state, dependencies, activities } = world();
    dependencies.store.input = async () =>
      ({ metadata: { ...NEWER, annotations: { 'slipway/revision': '1' } } }) as any;
    state.shop.status!.inFlightSynthesis = synthesis({ inputRevisions: inputs({ revision: 7 }, { revision: 7 }) });
    await new MockActivityEnvironment({ attempt: 2 }).run(() => activities.renderAndCommit({ ...ORDER, uuid: 'U2' }));
    const read = { ...NEWER, revision: 1 };
    assert.deepEqual(state.shop.status?.inFlightSynthesis?.inputRevisions, inputs(read, read));
  });

  for (const [attempt, status, generation] of [
    [1, 'failed', 2],
    [2, 'superseded', 1],
  ] as const) {
    it(`${attempt === 1 ? 'render a' : 'on a retry, render no'} newer Synthesizer for a forced synthesis`, async () => {
      const { state, activities } = world();
      state.shop.status!.inFlightSynthesis = synthesis({
        reason: 'ForcedResynthesis',
        observedSynthesizerGeneration: 1,
      });
      const result: any = await new MockActivityEnvironment({ attempt }).run(() =>
        activities.renderAndCommit({ ...ORDER, uuid: 'U2' }),
      );
      const recorded = state.shop.status?.inFlightSynthesis?.observedSynthesizerGeneration;
      assert.deepEqual([result.status, recorded], [status, generation]);
    });
  }

  it("report the rollback of an earlier attempt, although the retry's own is withdrawn", async () => {
    const { state, activities } = world();
    state.isStopping = true;
    state.commits.rollback = 'restored';
    const result = await new MockActivityEnvironment({ attempt: 2 }).run(() =>
      activities.restoreManifests(ORDER, 'bad'),
    );
    assert.equal((result as Written).change.commit, 'restored');
    assert.equal(state.shop.status?.currentSynthesis?.rolledBack, true);
  });

  it('record no rollback of the output that was last deployed', async () => {
    const { state, activities } = world();
    const restored = quietEnvironment().run(() => activities.restoreManifests(ORDER, 'good'));
    await assert.rejects(restored, { code: 'invalid-request' });
    assert.deepEqual([state.pushes, state.shop.status?.currentSynthesis?.rolledBack], [0, undefined]);
  });

  for (const [what, app, code] of [
    ['names another Composition', application({ ...ACCEPTS, 'slipway/composition': 'other/shop' }), 'not-managed'],
    ['is no longer managed', application({ ...ACCEPTS, 'slipway/managed': 'false' }), 'not-managed'],
    ['is gone', undefined, 'app-not-found'],
  ] as const) {
    it(`push nothing if, after the render, the Application ${what}`, async () => {
      const { state, dependencies } = world();
      const file = await GeneratedFile.of(dependencies, ORDER.app, ORDER.composition);
      state.app = app;
      const written = file.write({
        content: Buffer.from('# rendered\n'),
        trailers: { rollout: 'synthesis-U1', startedAt: at(0), app: ORDER.app, step: 'change', images: [] },
        message: 'Render',
        deadline: Infinity,
        signal: new AbortController().signal,
        stillWanted: async () => true,
      });
      await assert.rejects(written, { code });
      assert.equal(state.pushes, 0);
    });
  }
});
