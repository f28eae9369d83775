// A rollout between its request and its admission.
import { isApp } from '../common/app-id.js';
import { formatDuration, MINUTE } from '../common/duration.js';
import { satisfies } from '../common/image.js';
import { kindOf, parseRequest, type RolloutRequest } from './request.js';
import { outcomeFor, type RolloutResult } from './result.js';

/** A rollout that no worker has started by then never runs. */
export const LATEST_START = MINUTE;

/** The result of a rollout that no worker has looked at yet. */
export function queuedResult(id: string, request: RolloutRequest, startedAt: Date): RolloutResult {
  const { app, images = [], author, subject, project, breakGlass } = request;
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
    images,
    previousImages: [],
    warnings: [],
    timeline: [{ phase: 'queued', at }],
    startedAt: at,
  };
}

/** Like `queuedResult`, for a workflow's raw input. Input that is no request keeps at most its app. */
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
  const holds = (some: string[], all: string[]): boolean =>
    all.every((one) => some.some((other) => satisfies(other, one)));
  // A rollback is asked for without images, and chooses them later.
  const sameImages =
    asked.images.length === 0 || (holds(asked.images, existing.images) && holds(existing.images, asked.images));
  const sameKind = asked.kind === existing.kind || (asked.project !== undefined && existing.kind === 'watch');
  if (asked.app === existing.app && sameKind && sameImages) return undefined;
  return `The id ${existing.id} belongs to another rollout (${[existing.kind, existing.app, ...existing.images].join(' ')}): choose a new id.`;
}

export const NO_WORKER = outcomeFor(
  'no-worker',
  `No worker took the rollout within ${formatDuration(LATEST_START)}, so nothing was done: start "slipway worker" on this Temporal namespace, then deploy again.`,
);
