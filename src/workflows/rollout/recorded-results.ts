// Histories hold activities' results without a `kind`. This is the one place that tells them apart by their fields.
import type { RecordedAdmission } from '../../activities/admit.js';
import type { Handover, VerdictActivities } from '../../activities/await-verdict.js';
import type { Verdict } from '../../domain/judge/expectation.js';
import type { RolloutOptions } from '../../domain/rollout/admission.js';
import { notWritten, type RecordedWriteResult, type WriteResult } from '../../domain/rollout/write-result.js';
import type { DuplicateId } from './change.js';

type RecordedWait = Awaited<ReturnType<VerdictActivities['awaitVerdict']>>;

export type WaitResult = { kind: 'verdict'; verdict: Verdict } | { kind: 'still-waiting'; handover: Handover };

export function readAdmission(
  recorded: RecordedAdmission,
): { kind: 'admitted'; options: RolloutOptions } | DuplicateId {
  if ('earlier' in recorded) return { kind: 'duplicate-id', earlier: recorded.earlier };
  return { kind: 'admitted', options: recorded.terms };
}

export function readWriteResult(recorded: RecordedWriteResult): WriteResult {
  if ('change' in recorded) return { ...recorded, kind: 'written' };
  if ('status' in recorded)
    return notWritten({ status: recorded.status, reason: recorded.reason }, recorded.mayHaveLanded);
  return notWritten(recorded.outcome, recorded.mayHaveLanded);
}

export function readWaitResult(recorded: RecordedWait): WaitResult {
  if ('judgement' in recorded) return { kind: 'verdict', verdict: recorded.judgement };
  return { kind: 'still-waiting', handover: recorded };
}
