// Whose approval counts, and when a stage has enough of them.
import { formatDuration } from '../common/duration.js';
import { isText, MAX_TEXT } from '../common/validation.js';
import { type Actor, describeActor } from '../rollout/actor.js';
import { endWith, type ReleaseEnd } from './gate.js';
import type { ApprovalRule } from './pipeline.js';
import type { DecideAnswer, DecideInput } from './request.js';
import { type Decision, releaseOutcomeFor, type ReleaseResult, type StageResult } from './result.js';

/** The stage that waits for approval. `approvers` are those behind its `approvals`, with both their names. */
export interface Ballot {
  stage: StageResult;
  rule: ApprovalRule;
  approvers: Actor[];
}

export type ApprovalState = { kind: 'open' } | { kind: 'approved' } | ReleaseEnd;

type NotCounted = Extract<DecideAnswer, { kind: 'not-counted' }>;

export type Counting = { kind: 'counts'; stage: StageResult; decision: Decision } | NotCounted;

const notCounted = (why: NotCounted['why'], message: string): NotCounted => ({ kind: 'not-counted', why, message });

function namesOf({ author, subject }: Actor): string[] {
  return [author, subject].flatMap((name) => (name ? name.normalize('NFKC').trim().toLowerCase() : []));
}

/** Any name in common makes two the same, so that neither a second name nor a second credential makes a second person. */
export function isSamePerson(one: Actor, other: Actor): boolean {
  return namesOf(one).some((name) => namesOf(other).includes(name));
}

export function approvalStateOf({ stage, rule }: Omit<Ballot, 'approvers'>, now: number): ApprovalState {
  const { name, rejection, approvals, approveBy = '' } = stage;
  if (rejection) {
    const why = rejection.reason ? `: ${rejection.reason}` : '.';
    return endWith(releaseOutcomeFor('rejected', `${rejection.by} rejected it for ${name}${why}`));
  }
  if (approvals.length >= rule.count) return { kind: 'approved' };
  if (now < Date.parse(approveBy)) return { kind: 'open' };
  const message = `${name} had ${approvals.length} of ${rule.count} approvals after ${formatDuration(rule.timeout)}: release it again.`;
  return endWith(releaseOutcomeFor('approval-expired', message));
}

/** Any Temporal SDK can send a decision, with anything in it. Other SDKs write an unset field as null. */
function faultIn(input: DecideInput | null | undefined): string | undefined {
  if (input?.action !== 'approve' && input?.action !== 'reject') return 'The action must be "approve" or "reject".';
  const field = (['author', 'subject', 'reason', 'stage'] as const).find((name) => !isText(input[name] ?? 'absent'));
  if (field) return `The ${field} must be one line of 1 to ${MAX_TEXT} characters, with no control characters.`;
  return input.author || input.subject ? undefined : 'A decision needs a name: give one with --author.';
}

function whyNotWaiting({ id, status }: ReleaseResult): string {
  return status === 'running'
    ? `The release ${id} does not wait for approval now: see "slipway status ${id}".`
    : `The release ${id} has ended as ${status}.`;
}

/** `ballot` is absent while no stage waits for approval. */
export function countDecision(
  release: ReleaseResult,
  ballot: Ballot | undefined,
  input: DecideInput,
  now: number,
): Counting {
  const fault = faultIn(input);
  if (fault) return notCounted('invalid', fault);
  if (!ballot || release.status !== 'running' || approvalStateOf(ballot, now).kind !== 'open')
    return notCounted('not-waiting', whyNotWaiting(release));

  const { stage, rule, approvers } = ballot;
  if (input.stage && input.stage !== stage.name)
    return notCounted('not-waiting', `The release ${release.id} waits at ${stage.name}, not at ${input.stage}.`);

  const by = describeActor(input) ?? '';
  if (input.action === 'approve' && !rule.allowAuthor && isSamePerson(input, release))
    return notCounted('own-release', `${by} started this release, so someone else must approve it.`);
  if (input.action === 'approve' && approvers.some((approver) => isSamePerson(input, approver)))
    return notCounted(
      'repeated',
      `${by} has approved ${stage.name} already, which needs ${rule.count} different people.`,
    );

  const at = new Date(now).toISOString();
  const decision = { by, verified: Boolean(input.subject), at, ...(input.reason && { reason: input.reason }) };
  return { kind: 'counts', stage, decision };
}
