import type { JudgeInput } from '../facts/types.js';
import { end, type Finding, waitFor } from '../finding.js';
import { inBrackets } from '../messages.js';
import { FRESH_READ } from '../needs.js';

/** For an app that Argo CD does not show. Only the server can say that it was deleted. */
export function appNotSeen({ expectation: { app }, observation: { snapshot, fresh } }: JudgeInput): Finding {
  const code = 'argo-unreachable';
  if (snapshot.kind === 'unavailable') return waitFor(`Argo CD to answer${inBrackets(snapshot.why)}`, { code });
  if (fresh) return end('app-deleted', `${app} was deleted during the rollout.`);
  return waitFor(`${app}, which seems to have been deleted`, { code, needs: [FRESH_READ] });
}
