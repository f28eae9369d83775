// A rollout between its request and its admission.
import { isApp } from '../common/app-id.js';
import { formatDuration, MINUTE, SECOND } from '../common/duration.js';
import { sameRepository, satisfies } from '../common/image.js';
import { kindOf, parseRequest, type RolloutRequest } from './request.js';
import { finished, outcomeFor, type RolloutResult } from './result.js';

/** A rollout for which no worker has run by this long after its start never runs. One behind other work waits on. */
export const LATEST_START = MINUTE;

const MIN_HEARTBEAT_TIMEOUT = 6 * SECOND;
const MAX_HEARTBEAT_TIMEOUT = 30 * SECOND;

/**
 * How long a write to git may go without a heartbeat. A rollout that was long in the queue is in a burst, where the
 * heartbeats of hundreds of waiting writes would take more processor time than the writes.
 */
export function writeHeartbeatTimeout({ startedAt, timeline }: RolloutResult): number {
  const takenAt = timeline.find(({ phase }) => phase === 'admitting')?.at ?? startedAt;
  const queuedMs = Date.parse(takenAt) - Date.parse(startedAt);
  return Math.min(Math.max(queuedMs, MIN_HEARTBEAT_TIMEOUT), MAX_HEARTBEAT_TIMEOUT);
}

/** The result of a rollout that no worker has looked at yet. */
export function queuedResult(id: string, request: RolloutRequest, startedAt: Date): RolloutResult {
  const { app, images = [], author, subject, project, breakGlass, source, revision } = request;
  const rollbackReason = request.restore?.reason ?? request.block;
  const at = startedAt.toISOString();
  return {
    id,
    app,
    kind: kindOf(request),
    status: 'running',
    phase: 'queued',
    author,
    subject,
    project,
    breakGlass,
    ...(source && { source }),
    ...(revision && { revision }),
    ...(rollbackReason && { rollbackReason }),
    images,
    previousImages: [],
    warnings: [],
    timeline: [{ phase: 'queued', at }],
    startedAt: at,
  };
}

/** Like `queuedResult`, for a workflow's raw input. Of input that is not a valid request, only the app is kept. */
export function queuedFromInput(id: string, input: unknown, startedAt: Date): RolloutResult {
  try {
    return queuedResult(id, parseRequest(input), startedAt);
  } catch {
    const app = (input as { app?: unknown } | null | undefined)?.app;
    return queuedResult(id, { app: isApp(app) ? app : 'unknown' }, startedAt);
  }
}

/** Why `asked` cannot attach to `existing`, which has the same id. Both name their app as `namespace/name`. */
export function whyNotTheSame(asked: RolloutResult, existing: RolloutResult): string | undefined {
  // The existing rollout may have pinned its tags to digests.
  const hasAskedImages = asked.images.every((one) => existing.images.some((image) => satisfies(image, one)));
  const hasNoOthers = existing.images.every((one) => asked.images.some((image) => sameRepository(image, one)));
  // A rollback is asked for without images, and chooses them later.
  const sameImages = asked.images.length === 0 || (hasAskedImages && hasNoOthers);
  // Admission turns an argo-watcher task for an app that is not managed into a watch.
  const sameKind = asked.kind === existing.kind || (asked.project !== undefined && existing.kind === 'watch');
  // Either may be abbreviated.
  const [one = '', other = ''] = [asked.revision, existing.revision];
  const sameRevision = one.startsWith(other) || other.startsWith(one);
  if (asked.app === existing.app && sameKind && sameImages && sameRevision) return undefined;
  return `The id ${existing.id} belongs to another rollout (${[existing.kind, existing.app, ...existing.images, ...(other ? [other] : [])].join(' ')}): choose a new id.`;
}

/** The result of `asked`, whose id is that of a rollout in the ledger that Temporal has forgotten or terminated. */
export function resultForDuplicateId(asked: RolloutResult, earlier: RolloutResult, now: number): RolloutResult {
  const mismatch = whyNotTheSame(asked, earlier);
  if (mismatch) return finished(asked, outcomeFor('invalid-request', mismatch), now);
  if (earlier.status !== 'running') return earlier;
  const message = 'An earlier workflow of this id was terminated: deploy again with a new id.';
  return finished(earlier, outcomeFor('terminated', message), now);
}

export const NO_WORKER = outcomeFor(
  'no-worker',
  `No worker took the rollout within ${formatDuration(LATEST_START)}, so nothing was done: start "slipway worker" on this Temporal namespace, then deploy again.`,
);
