import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { AppView } from '../../../src/domain/common/cluster.js';
import {
  applied,
  crashing,
  hook,
  LATER,
  OLD,
  OURS,
  pod,
  READY,
  STARTING,
  stuck,
  sync,
  V1,
  V2,
  V3,
  view,
  workload,
} from './builders.js';
import { CHANGE, play, type Story, TIMEOUT, WATCHING } from './play.js';

const RUNS = { seed: 20260301, numRuns: 120 };
const revision = fc.constantFrom(OLD, OURS, LATER);
const anyStatus = fc.constantFrom(READY, READY, STARTING, crashing(5), stuck('ErrImagePull'));

/** Any app whose templates have `templates` and whose pods run `running`. */
function views(templates: string[], running: string[], isVisible = fc.boolean()): fc.Arbitrary<AppView> {
  const pods = fc.array(fc.tuple(fc.constantFrom(...running), anyStatus), { minLength: 1, maxLength: 3 });
  return fc
    .record({
      template: fc.constantFrom(...templates),
      kind: fc.constantFrom('Deployment', 'StatefulSet', 'DaemonSet'),
      pods,
      isVisible,
      revision,
      synced: revision,
      phase: fc.constantFrom('Succeeded', 'Succeeded', 'Running', 'Failed'),
      hooked: fc.constantFrom(...running),
      health: fc.constantFrom('Healthy', 'Healthy', 'Progressing', 'Degraded', 'Suspended'),
      outOfSync: fc.constantFrom([], [], ['web']),
    })
    .map(({ template, kind, pods, isVisible, synced, phase, hooked, outOfSync, ...rest }) => {
      const made = pods.map(([image, status], i) => pod(`web-${i}`, { [image]: status }));
      return view({
        ...rest,
        outOfSync: [...outOfSync],
        workloads: isVisible ? [workload(template, made, { kind })] : null,
        inPods: pods.map(([image]) => image),
        operation: sync(synced, phase, [applied([template]), hook(hooked, 'Succeeded')]),
      });
    });
}

function stories(seen: fc.Arbitrary<AppView>): fc.Arbitrary<Story> {
  return fc.record({
    before: seen,
    sees: fc
      .array(fc.oneof({ arbitrary: seen, weight: 5 }, { arbitrary: fc.constant('unavailable' as const), weight: 1 }), {
        minLength: 1,
        maxLength: 5,
      })
      .map((sights) => sights.map((sight, i): [number, typeof sight] => [i * 40, sight])),
    expectation: fc.constantFrom({}, WATCHING, { change: { ...CHANGE, committed: false } }),
    settings: fc.record({ acceptSuspended: fc.boolean(), soak: fc.constantFrom(0, 10_000) }),
    versions: fc.constantFrom({}, { [OURS]: [V2], [LATER]: [V2] }),
    blockerHasEnded: fc.boolean(),
  });
}

describe('judge, whatever it is shown', () => {
  it('never says deployed without the new version', () => {
    fc.assert(
      fc.property(stories(views([V1, V3], [V1, V3])), (story) => play(story).status !== 'deployed'),
      RUNS,
    );
  });

  it('nor when only the template has it', () => {
    fc.assert(
      fc.property(stories(views([V2], [V1, V3])), (story) => play(story).status !== 'deployed'),
      RUNS,
    );
  });

  it("never fails a version for another one's pods", () => {
    const fromPods = ['crash-loop', 'image-pull'];
    fc.assert(
      fc.property(stories(views([V1, V2], [V1, V3])), (story) => !fromPods.includes(play(story).reason?.code ?? '')),
      RUNS,
    );
  });

  it('ends in time, aborts only at the deadline, and as a watcher leaves syncs alone', () => {
    const statuses = new Set<string>();
    fc.assert(
      fc.property(stories(views([V1, V2, V2], [V2, V2, V1])), (story) => {
        const { status, seconds, did } = play(story);
        statuses.add(status);
        assert.ok(seconds < TIMEOUT + 25);
        if (status === 'aborted') assert.ok(seconds >= TIMEOUT);
        if (story.expectation === WATCHING) assert.ok(!did.includes('sync') && !did.includes('terminate'));
      }),
      RUNS,
    );
    // Otherwise the stories would be too wild for the other properties to mean anything.
    assert.ok(statuses.has('deployed') && statuses.has('failed'));
  });
});
