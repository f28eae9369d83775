// Whether a release may enter a stage, apart from its approvals. The release asks this, and so does whoever wakes it.
import { describeLock, type Lock, lockOn } from '../rollout/locks.js';
import { currentStage, isWaiting, type ReleaseOutcome, releaseOutcomeFor, type ReleaseResult } from './result.js';
import { type ServiceState, turnOf } from './turns.js';
import { type Objections, withdrawalOf } from './withdrawal.js';

export interface GateFacts extends ServiceState, Objections {
  /** Those in force. */
  locks: Lock[];
}

export interface ReleaseEnd {
  kind: 'ended';
  outcome: ReleaseOutcome;
}

export const endWith = (outcome: ReleaseOutcome): ReleaseEnd => ({ kind: 'ended', outcome });

/** `until` is when a lock ends by itself. */
export type Gate = { kind: 'open' } | { kind: 'closed'; waitingFor: string; until?: string } | ReleaseEnd;

export function gateOf(release: ReleaseResult, stage: string, facts: GateFacts): Gate {
  const withdrawal = withdrawalOf(release, facts);
  if (withdrawal) return endWith(withdrawal);

  const turn = turnOf(release, stage, facts);
  if (turn.kind === 'superseded')
    return endWith(releaseOutcomeFor('superseded', `Superseded at ${stage} by the newer release ${turn.by}.`));

  const apps = release.stages.find(({ name }) => name === stage)?.apps ?? [];
  const lock = release.breakGlass ? undefined : apps.map((app) => lockOn(app, facts.locks)).find(Boolean);
  if (lock) return { kind: 'closed', waitingFor: describeLock(lock), until: lock.until };
  if (turn.kind === 'taken') return { kind: 'closed', waitingFor: `The release ${turn.by} runs in ${stage}` };
  return { kind: 'open' };
}

export const hasWaitingStage = ({ stages }: ReleaseResult): boolean => stages.some(isWaiting);

/** Only a release that would then do or show something else is woken, so that waiting adds nothing to its history. */
export function needsWaking(release: ReleaseResult, facts: GateFacts): boolean {
  const stage = currentStage(release);
  if (!stage || !isWaiting(stage)) return false;
  const gate = gateOf(release, stage.name, facts);
  if (gate.kind === 'ended') return true;
  if (stage.status === 'awaiting-approval') return false;
  return gate.kind === 'open' || gate.waitingFor !== stage.waitingFor;
}
