import type { ReleaseResult } from './result.js';

/** A release has the evidence of the rollout that failed, whose pod logs are not for everyone. */
export function releaseWithoutLogs(release: ReleaseResult): ReleaseResult {
  const { reason } = release;
  if (!reason?.evidence) return release;
  return { ...release, reason: { ...reason, evidence: reason.evidence.map(({ logs, ...rest }) => rest) } };
}
