import { type Composition, compositionId, latestSynthesis, writingSynthesis } from './resources.js';
import type { Schedule } from './schedule.js';

export interface CompositionsOverview {
  compositions: { name: string; state: string; error: string | null }[];
  pending: { composition: string; reason: string; waitingFor: string | null }[];
  /** Set when the fleet is too large for the lists to be whole. */
  total?: { compositions: number; pending: number };
}

// These keep the answer inside one Temporal payload.
const MAX_ROWS = 2000;
const MAX_TEXT_LENGTH = 300;

function stateOf(composition: Composition): string {
  const writing = writingSynthesis(composition);
  if (writing) return writing.synthesized ? 'committing' : 'rendering';
  if (composition.status?.waitingFor) return 'waiting';
  const status = latestSynthesis(composition)?.rollout?.status ?? 'pending';
  return status === 'running' ? 'verifying' : status;
}

function errorOf({ status }: Composition): string | undefined {
  return status?.waitingFor ? `Waiting for ${status.waitingFor.replace(/\.$/, '')}.` : status?.error;
}

const truncate = (text: string | undefined): string | null =>
  text && text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH - 1)}…` : (text ?? null);

/** Sorted by name. Of a fleet too large for one answer, the deployed Compositions are left out first. */
export function overviewOf(compositions: Composition[], { pending }: Schedule): CompositionsOverview {
  const byName = (one: { name: string }, other: { name: string }): number => (one.name < other.name ? -1 : 1);
  const rows = compositions
    .map((one) => ({ name: compositionId(one), state: stateOf(one), error: truncate(errorOf(one)) }))
    .sort((one, other) => Number(one.state === 'deployed') - Number(other.state === 'deployed') || byName(one, other));
  return {
    compositions: rows.slice(0, MAX_ROWS).sort(byName),
    pending: pending.slice(0, MAX_ROWS).map(({ composition, reason, waitingFor }) => ({
      composition: compositionId(composition),
      reason,
      waitingFor: truncate(waitingFor),
    })),
    ...(rows.length > MAX_ROWS && { total: { compositions: rows.length, pending: pending.length } }),
  };
}
