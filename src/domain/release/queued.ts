// A release between its request and its admission.
import { formatDuration } from '../common/duration.js';
import { LATEST_START } from '../rollout/queued.js';
import { isService } from './pipeline.js';
import { parseReleaseRequest, type ReleaseRequest } from './request.js';
import { releaseOutcomeFor, type ReleaseResult } from './result.js';

/** The result of a release that no worker has looked at yet. */
export function queuedRelease(id: string, request: ReleaseRequest, startedAt: Date): ReleaseResult {
  const { service, images, author, subject, source, breakGlass, skip, dryRun } = request;
  return {
    id,
    service,
    pipeline: null,
    status: 'running',
    images,
    reason: null,
    stages: [],
    ...(author && { author }),
    ...(subject && { subject }),
    ...(source && { source }),
    ...(breakGlass && { breakGlass }),
    ...(skip?.length && { skip }),
    ...(dryRun && { dryRun }),
    warnings: [],
    version: 0,
    startedAt: startedAt.toISOString(),
  };
}

/** Like `queuedRelease`, for a workflow's raw input. Of input that is not a valid request, only the service is kept. */
export function queuedReleaseFromInput(id: string, input: unknown, startedAt: Date): ReleaseResult {
  try {
    return queuedRelease(id, parseReleaseRequest(input), startedAt);
  } catch {
    const service = (input as { service?: unknown } | null | undefined)?.service;
    return queuedRelease(id, { service: isService(service) ? service : 'unknown', images: [] }, startedAt);
  }
}

export const NO_WORKER_FOR_RELEASE = releaseOutcomeFor(
  'no-worker',
  `No worker took the release within ${formatDuration(LATEST_START)}, so nothing was done: start "slipway worker" on this Temporal namespace, then release again.`,
);
