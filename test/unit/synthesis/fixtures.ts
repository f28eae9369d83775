// A settled Composition: generation 1, rendered by generation 2 of a Synthesizer with the inputs a and d (deferred).
import type { Composition, InputRevision, Synthesis, Synthesizer } from '../../../src/domain/synthesis/resources.js';
import { type Fleet, type Schedule, schedule } from '../../../src/domain/synthesis/schedule.js';

export const T = Date.parse('2026-01-05T10:00:00Z');
export const at = (seconds: number): string => new Date(T + seconds * 1000).toISOString();

export function inputs(a: Partial<InputRevision> = {}, d: Partial<InputRevision> = {}): InputRevision[] {
  return [
    { key: 'a', resourceVersion: '10', ...a },
    { key: 'd', resourceVersion: '10', ...d },
  ];
}
export const NEWER = { resourceVersion: '11' };

export function synthesizer(
  generation = 2,
  { spec, ...more }: Partial<Synthesizer> & { uid?: string } = {},
): Synthesizer {
  const resource = { version: 'v1', kind: 'ConfigMap' };
  const refs = [
    { key: 'a', resource },
    { key: 'd', resource, defer: true },
  ];
  return {
    metadata: { name: 'web', uid: more.uid ?? 'synth', resourceVersion: '1', generation },
    spec: { refs, ...spec },
    status: more.status,
  };
}

export function synthesis(changes: Partial<Synthesis> = {}): Synthesis {
  return {
    uuid: 'U2',
    reason: 'InitialSynthesis',
    attempts: 1,
    deferred: false,
    initialized: at(0),
    observedCompositionGeneration: 1,
    observedSynthesizerGeneration: 2,
    synthesizer: { name: 'web', uid: 'synth' },
    inputRevisions: inputs(),
    ...changes,
  };
}

export interface Changes {
  generation?: number;
  annotations?: Record<string, string>;
  deleted?: boolean;
  inputs?: InputRevision[];
  /** `null` for none. */
  current?: Partial<Synthesis> | null;
  inFlight?: Partial<Synthesis>;
  previous?: Partial<Synthesis>;
}

/** `name` is its uid too. */
export function composition(changes: Changes = {}, name = 'shop'): Composition {
  const { generation = 1, annotations, deleted, current, inFlight, previous } = changes;
  const finished = { uuid: 'U1', synthesized: at(0), rollout: { id: 'synthesis-U1', status: 'deployed' as const } };
  return {
    metadata: {
      name,
      namespace: 'team',
      uid: name,
      resourceVersion: '1',
      generation,
      annotations,
      deletionTimestamp: deleted ? at(0) : undefined,
    },
    spec: {
      synthesizer: { name: 'web' },
      application: name,
      bindings: ['a', 'd'].map((key) => ({ key, resource: { name: `${name}-${key}` } })),
    },
    status: {
      inputRevisions: changes.inputs ?? inputs(),
      currentSynthesis: current === null ? undefined : synthesis({ ...finished, ...current }),
      inFlightSynthesis: inFlight && synthesis(inFlight),
      previousSynthesis: previous && synthesis({ ...finished, uuid: 'U0', ...previous }),
    },
  };
}

export const SETTINGS = { concurrency: 10, cooldown: 60_000, argoNamespaces: () => 'argocd' };

export function plan(compositions: Composition[], fleet: Partial<Fleet> = {}, seconds = 0): Schedule {
  return schedule({ compositions, synthesizers: [synthesizer()], locks: [], ...fleet }, SETTINGS, T + seconds * 1000);
}

export const nextOf = ({ next }: Schedule): string | undefined => next?.composition.metadata.name;
export const orderOf = ({ pending }: Schedule): string[] => pending.map((op) => op.composition.metadata.name);
