import { isKnownKind, KIND_TRAITS } from './kinds.js';
import { type Outcome, outcomeFor, type RolloutResult } from './result.js';

/** For a rollout that is stopped after its git step and not rolled back. A cancel does not stop Argo CD. */
export function stillShipsWarning({ kind, app, commit, timeline, rollback }: RolloutResult): string | undefined {
  if (!isKnownKind(kind)) return undefined;
  const { content, writes } = KIND_TRAITS[kind];
  const isInGit = commit !== undefined || timeline.some(({ phase }) => phase === 'verifying');
  if (writes !== 'app-branch' || !isInGit || rollback?.commit) return undefined;
  const advice = content === 'images' ? ` To undo it, run "slipway rollback ${app}".` : '';
  return `Git already holds this version, so it still ships, unverified.${advice}`;
}

export function cancelledOutcome(result: RolloutResult): Outcome {
  const by = result.cancelledBy ? ` by ${result.cancelledBy}` : '';
  const why = result.cancelReason ? ` (${result.cancelReason})` : '';
  const sentences = [`The rollout was cancelled${by}${why}.`, stillShipsWarning(result)];
  return outcomeFor('cancelled', sentences.filter(Boolean).join(' '));
}
