import { SECOND } from '../common/duration.js';
import { type Outcome, outcomeFor } from '../rollout/result.js';
import type { Agenda } from './agenda.js';
import type { Expectation } from './expectation.js';
import type { Observation, Wait } from './types.js';
import { sentence, tidy } from './words.js';

/** How long Argo CD has to answer the rollout's first refresh, and the one at the deadline. */
const FIRST_ANSWER = 5 * SECOND;
const LAST_ANSWER = 10 * SECOND;

export function limitOf({ deadline, settings }: Expectation, { clocks }: Agenda): number {
  return Math.max(deadline + (clocks.reached.soak ? settings.soak : 0), clocks.patientUntil ?? 0);
}

/** What a wait comes to once the timeout is spent. Undefined until then, and while it makes sure. */
export function overdue(
  expectation: Expectation,
  observation: Observation,
  agenda: Agenda,
  wait: Wait,
): Outcome | undefined {
  const { sighting, fresh, failures } = observation;
  if (wait.soaking || !agenda.passed(limitOf(expectation, agenda))) return undefined;
  const isOutage = wait.code === 'argo-unreachable' || wait.code === 'git-unreachable';
  // A controller that has stopped leaves a status that looks just like a version that does not arrive.
  if (!isOutage && !wait.firstHand && !agenda.confirmed('overdue')) {
    const { answered, firstAskedAt = agenda.now } = agenda.clocks.refresh;
    const isSilent =
      answered === undefined ? agenda.passed(firstAskedAt + FIRST_ANSWER) : agenda.lasted('overdue', LAST_ANSWER);
    if (!isSilent) return undefined;
    const why = failures?.refresh ? tidy(failures.refresh) : 'check its application controller';
    return outcomeFor('argo-unreachable', sentence(`Argo CD did not answer a refresh of ${expectation.app}: ${why}`));
  }
  if (!fresh) {
    agenda.look();
    return undefined;
  }
  if (sighting.kind === 'unavailable')
    return outcomeFor(
      'argo-unreachable',
      sentence(`Argo CD could not be seen when the timeout passed: ${tidy(sighting.why)}`),
    );
  const detail = wait.evidence?.find(({ message }) => message && !wait.text.includes(message))?.message;
  const message = `The timeout passed while waiting for ${wait.text}${detail ? ` (${detail})` : ''}`;
  return outcomeFor(wait.code ?? 'timeout', sentence(message), wait.evidence);
}
