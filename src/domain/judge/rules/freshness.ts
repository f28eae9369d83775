// A pass must rest on how things stand now.
import { SECOND } from '../../common/duration.js';
import type { RolloutView } from '../facts/types.js';
import { type Finding, waitFor } from '../finding.js';
import { FRESH_READ, URGENT_REFRESH } from '../needs.js';

/** Argo CD may poll git only every three minutes, so an older comparison may have missed a revert. */
const MAX_COMPARISON_AGE = 5 * SECOND;

export function requireFreshness(view: RolloutView, finding: Finding): Finding {
  if (finding.kind !== 'pass') return finding;
  const { state, observation, now } = view;
  const comparedAt = state.refresh.answerSeenAt ?? state.refresh.firstAskedAt ?? now;
  if (now - comparedAt > MAX_COMPARISON_AGE)
    return waitFor('Argo CD to confirm that git still asks for the version', {
      needs: [...finding.needs, URGENT_REFRESH],
    });

  // A watch that has gone silent looks just like a version that stays healthy.
  if (finding.restsOnSilence && !observation.fresh)
    return waitFor('Argo CD to confirm the status', { needs: [...finding.needs, FRESH_READ], outlastsDeadline: true });
  return finding;
}
