// What a wait comes to once the timeout is spent.
import { SECOND } from '../../common/duration.js';
import type { JudgeInput } from '../facts/types.js';
import { type End, end, type Wait, withNeeds } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { confirmation, FRESH_READ, timer, wakeAt } from '../needs.js';

/** How long Argo CD has to answer the rollout's first refresh, and the one at the deadline. */
const FIRST_REFRESH_TIMEOUT = 5 * SECOND;
const LAST_REFRESH_TIMEOUT = 10 * SECOND;

/** The soak comes on top of the timeout, once it has begun. */
export function deadlineOf({ expectation: { deadline, settings }, state }: JudgeInput): number {
  return Math.max(deadline + (state.reached.soak ? settings.soak : 0), state.patientUntil ?? 0);
}

export function applyDeadline(input: JudgeInput, wait: Wait): Wait | End {
  const { observation, now } = input;
  if (wait.outlastsDeadline) return wait;
  if (now < deadlineOf(input)) return withNeeds(wait, [wakeAt(deadlineOf(input))]);

  // A controller that has stopped leaves a status that looks just like a version that does not arrive.
  const isOutage = wait.code === 'argo-unreachable' || wait.code === 'git-unreachable';
  const lastRefresh = isOutage || wait.fromWorkloads ? undefined : confirmation(input, 'overdue');
  if (lastRefresh?.confirmed === false) return awaitLastRefresh(input, withNeeds(wait, [lastRefresh]));
  if (!observation.fresh) return withNeeds(wait, lastRefresh ? [lastRefresh, FRESH_READ] : [FRESH_READ]);
  return timedOut(input, wait);
}

function awaitLastRefresh(input: JudgeInput, wait: Wait): Wait | End {
  const { expectation, observation, state, now } = input;
  const { answered, firstAskedAt = now } = state.refresh;
  const giveUpAt =
    answered === undefined
      ? firstAskedAt + FIRST_REFRESH_TIMEOUT
      : timer(input, 'overdue', LAST_REFRESH_TIMEOUT).endsAt;
  if (now < giveUpAt) return withNeeds(wait, [wakeAt(giveUpAt)]);
  const why = cleanMessage(observation.failures?.refresh ?? 'check its application controller');
  return end('argo-unreachable', sentence(`Argo CD did not answer a refresh of ${expectation.app}: ${why}`));
}

function timedOut({ observation: { snapshot } }: JudgeInput, { text, evidence, code = 'timeout' }: Wait): End {
  if (snapshot.kind === 'unavailable')
    return end(
      'argo-unreachable',
      sentence(`Argo CD could not be seen when the timeout passed: ${cleanMessage(snapshot.why)}`),
    );
  const detail = evidence?.find(({ message }) => message && !text.includes(message))?.message;
  return end(code, sentence(`The timeout passed while waiting for ${text}${detail ? ` (${detail})` : ''}`), evidence);
}
