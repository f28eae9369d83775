import { randomUUID } from 'node:crypto';
import type { Composition, StoredMeta, Synthesizer } from '../../src/domain/synthesis/resources.js';
import { schedule } from '../../src/domain/synthesis/schedule.js';
import { atMost, type Benchmark, duration, formatCount, median, series, timed } from './measure.js';

const meta = (name: string, generation: number): StoredMeta => ({
  name,
  generation,
  uid: randomUUID(),
  resourceVersion: '1',
});

/** Deployed with the generation before the Synthesizer's, so that every Composition has an op to be ordered. */
function outdated(name: string, { metadata }: Synthesizer): Composition {
  const [uuid, at] = [randomUUID(), new Date(0).toISOString()];
  const inputRevisions = [{ key: 'settings', resourceVersion: '1' }];
  return {
    metadata: { ...meta(name, 1), namespace: 'team-a' },
    spec: {
      synthesizer: { name: metadata.name },
      application: name,
      bindings: [{ key: 'settings', resource: { name } }],
    },
    status: {
      inputRevisions,
      currentSynthesis: {
        ...{ uuid, inputRevisions, attempts: 1, deferred: false, initialized: at, synthesized: at, ready: at },
        reason: 'InitialSynthesis',
        observedCompositionGeneration: 1,
        observedSynthesizerGeneration: metadata.generation - 1,
        synthesizer: { name: metadata.name, uid: metadata.uid },
        rollout: { id: `synthesis-${uuid}`, status: 'deployed' },
      },
    },
  };
}

export const scheduler: Benchmark = async (sized) => {
  const refs = [{ key: 'settings', resource: { version: 'v1', kind: 'ConfigMap' } }];
  const synthesizer: Synthesizer = { metadata: meta('web', 2), spec: { function: { name: 'web' }, refs } };
  const count = sized(10_000);
  const list = JSON.stringify(Array.from({ length: count }, (_, index) => outdated(`app-${index}`, synthesizer)));

  const rounds = await series(sized(15), async () => {
    // Parsed anew, so that nothing cached on the objects carries over.
    let compositions: Composition[] = [];
    const parsing = await timed(() => (compositions = JSON.parse(list)));
    const choosing = await timed(() => {
      const fleet = { compositions, synthesizers: [synthesizer], locks: [] };
      const { next, pending } = schedule(
        fleet,
        { concurrency: 10, cooldown: 60_000, argoNamespaces: () => 'argocd' },
        Date.now(),
      );
      if (!next || pending.length !== count)
        throw new Error(`Only ${pending.length} of ${count} Compositions had an op.`);
    });
    return { parsing, choosing };
  });
  const seconds = median(rounds.map(({ choosing }) => choosing));
  return [
    {
      work: `Choosing the next op among ${formatCount(count)} Compositions that all have one`,
      measured: duration(seconds),
      baseline: `${duration(median(rounds.map(({ parsing }) => parsing)))} to parse them as JSON`,
      target: atMost(100, seconds * 1000, ' ms'),
    },
  ];
};
