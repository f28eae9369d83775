// Each step of a synthesis, as a change to its Composition's status. Undefined leaves the status as it is,
// so a step that runs twice, or for a synthesis that was replaced, changes nothing.
import type { Outcome } from '../rollout/result.js';
import { isDeferred } from './classify.js';
import { isGated } from './gate.js';
import type { Op } from './order.js';
import {
  type Composition,
  type CompositionStatus,
  forceToken,
  latestSynthesis,
  rolloutId,
  runningSynthesis,
  type Synthesis,
} from './resources.js';

const MAX_ERROR_LENGTH = 2000;

export function dispatched(op: Op, uuid: string, now: number): CompositionStatus {
  const { composition, synthesizer, reason } = op;
  const inFlightSynthesis: Synthesis = {
    uuid,
    reason,
    attempts: reason === 'Retry' ? (latestSynthesis(composition)?.attempts ?? 0) + 1 : 1,
    deferred: isDeferred(reason),
    initialized: new Date(now).toISOString(),
    observedCompositionGeneration: composition.metadata.generation,
    observedSynthesizerGeneration: synthesizer.metadata.generation,
    synthesizer: { name: synthesizer.metadata.name, uid: synthesizer.metadata.uid },
    inputRevisions: composition.status?.inputRevisions ?? [],
    forceResynthesis: forceToken(composition),
    gated: isGated(op) || undefined,
    replaces: runningSynthesis(composition)?.uuid,
  };
  return { ...composition.status, inFlightSynthesis };
}

export function knowsSynthesis(composition: Composition | undefined, uuid: string): boolean {
  const status = composition?.status;
  return [status?.inFlightSynthesis, status?.currentSynthesis, status?.previousSynthesis].some(
    (synthesis) => synthesis?.uuid === uuid,
  );
}

/** Whether the synthesis may write. An edit ends that at once, even while its replacement waits for a slot. */
export function holds(composition: Composition, uuid: string): boolean {
  const { generation, deletionTimestamp } = composition.metadata;
  const running = runningSynthesis(composition);
  return running?.uuid === uuid && running.observedCompositionGeneration === generation && !deletionTimestamp;
}

export function noted(
  composition: Composition,
  uuid: string,
  facts: Partial<Synthesis>,
): CompositionStatus | undefined {
  const running = runningSynthesis(composition);
  return running?.uuid === uuid ? { ...composition.status, inFlightSynthesis: { ...running, ...facts } } : undefined;
}

/** Its output is in git, so it becomes the current one. */
export function committed(composition: Composition, uuid: string, commit: string): CompositionStatus | undefined {
  const running = runningSynthesis(composition);
  if (running?.uuid !== uuid) return undefined;
  const { inFlightSynthesis, currentSynthesis, error, ...rest } = composition.status ?? {};
  return {
    ...rest,
    previousSynthesis: currentSynthesis,
    currentSynthesis: { ...running, commit, rollout: { id: rolloutId(uuid), status: 'running' } },
  };
}

export function concluded(
  composition: Composition,
  uuid: string,
  { status: verdict, reason }: Outcome,
  now: number,
): CompositionStatus | undefined {
  const { status } = composition;
  const at = new Date(now).toISOString();
  const rollout = { id: rolloutId(uuid), status: verdict };
  const error = verdict === 'superseded' ? undefined : reason?.message.slice(0, MAX_ERROR_LENGTH);
  const uncommitted = noted(composition, uuid, { canceled: at, rollout, renderFailed: verdict === 'failed' });
  if (uncommitted) return { ...uncommitted, error: error ?? status?.error };

  const slot = status?.currentSynthesis?.uuid === uuid ? 'currentSynthesis' : 'previousSynthesis';
  const synthesis = status?.[slot];
  if (synthesis?.uuid !== uuid || synthesis.rollout?.status !== 'running') return undefined;
  // `aborted` says nothing of the change, so it is tried again until there is a verdict.
  const times = { ...(verdict === 'deployed' && { ready: at }), ...(verdict === 'aborted' && { canceled: at }) };
  const isGood = verdict === 'deployed' && slot === 'currentSynthesis';
  const isLatest = latestSynthesis(composition) === synthesis;
  return {
    ...status,
    [slot]: { ...synthesis, ...times, rollout },
    ...(isLatest && { error }),
    ...(isGood && { lastDeployedCommit: synthesis.commit }),
  };
}

/** Git holds the last deployed output again, in place of this synthesis's. */
export function rolledBack({ status }: Composition, uuid: string): CompositionStatus | undefined {
  const current = status?.currentSynthesis;
  return current?.uuid === uuid ? { ...status, currentSynthesis: { ...current, rolledBack: true } } : undefined;
}
