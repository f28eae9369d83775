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
  type Synthesis,
  synthesisRolloutId,
  writingSynthesis,
} from './resources.js';

const MAX_ERROR_LENGTH = 2000;

export function statusAfterDispatch(op: Op, uuid: string, now: number): CompositionStatus {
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
    replaces: writingSynthesis(composition)?.uuid,
  };
  return { ...composition.status, inFlightSynthesis };
}

export function listsSynthesis(composition: Composition | undefined, uuid: string): boolean {
  const status = composition?.status;
  return [status?.inFlightSynthesis, status?.currentSynthesis, status?.previousSynthesis].some(
    (synthesis) => synthesis?.uuid === uuid,
  );
}

/** An edit of the Composition ends a synthesis's right to write at once, even while its replacement waits for a slot. */
export function mayWrite(composition: Composition, uuid: string): boolean {
  const { generation, deletionTimestamp } = composition.metadata;
  const writing = writingSynthesis(composition);
  if (deletionTimestamp) return false;
  return writing?.uuid === uuid && writing.observedCompositionGeneration === generation;
}

export function statusWithProgress(
  composition: Composition,
  uuid: string,
  progress: Partial<Synthesis>,
): CompositionStatus | undefined {
  const writing = writingSynthesis(composition);
  return writing?.uuid === uuid ? { ...composition.status, inFlightSynthesis: { ...writing, ...progress } } : undefined;
}

/** The synthesis's output is in git, so it becomes `currentSynthesis`. */
export function statusAfterCommit(
  composition: Composition,
  uuid: string,
  commit: string,
): CompositionStatus | undefined {
  const writing = writingSynthesis(composition);
  if (writing?.uuid !== uuid) return undefined;
  const { inFlightSynthesis, currentSynthesis, error, ...rest } = composition.status ?? {};
  // A retry clears this while it renders, and the stalled attempt may commit meanwhile.
  const { synthesized = writing.initialized } = writing;
  return {
    ...rest,
    previousSynthesis: currentSynthesis,
    currentSynthesis: { ...writing, synthesized, commit, rollout: { id: synthesisRolloutId(uuid), status: 'running' } },
  };
}

export function statusAfterOutcome(
  composition: Composition,
  uuid: string,
  outcome: Outcome,
  now: number,
): CompositionStatus | undefined {
  const { status } = composition;
  const at = new Date(now).toISOString();
  const rollout = { id: synthesisRolloutId(uuid), status: outcome.status };
  const error = outcome.status === 'superseded' ? undefined : outcome.reason?.message.slice(0, MAX_ERROR_LENGTH);
  const uncommitted = statusWithProgress(composition, uuid, {
    canceled: at,
    rollout,
    renderFailed: outcome.status === 'failed',
  });
  if (uncommitted) return { ...uncommitted, error: error ?? status?.error };

  const field = status?.currentSynthesis?.uuid === uuid ? 'currentSynthesis' : 'previousSynthesis';
  const synthesis = status?.[field];
  if (synthesis?.uuid !== uuid || synthesis.rollout?.status !== 'running') return undefined;
  // `aborted` says nothing of the change, so it is tried again until there is a verdict.
  const times = {
    ...(outcome.status === 'deployed' && { ready: at }),
    ...(outcome.status === 'aborted' && { canceled: at }),
  };
  const isDeployedOutput = outcome.status === 'deployed' && field === 'currentSynthesis';
  const isLatest = latestSynthesis(composition) === synthesis;
  return {
    ...status,
    [field]: { ...synthesis, ...times, rollout },
    ...(isLatest && { error }),
    ...(isDeployedOutput && { lastDeployedCommit: synthesis.commit }),
  };
}

/** Git holds the last deployed output again, in place of this synthesis's. */
export function statusAfterRollback({ status }: Composition, uuid: string): CompositionStatus | undefined {
  const current = status?.currentSynthesis;
  return current?.uuid === uuid ? { ...status, currentSynthesis: { ...current, rolledBack: true } } : undefined;
}
