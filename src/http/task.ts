// Translates between argo-watcher's tasks and slipway's rollouts.
import { z } from 'zod';
import { SECOND } from '../domain/common/duration.js';
import { splitImage } from '../domain/common/image.js';
import { parseRequest, type RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult, Status } from '../domain/rollout/result.js';

const required = z.string().trim().min(1);

/** Not strict: clients send their whole task, with fields that differ by release. */
export const TaskBody = z.object({
  app: required,
  author: required,
  project: required,
  images: z.array(z.object({ image: required, tag: required })),
  timeout: z.int().optional(),
});

export type TaskStatus = 'in progress' | 'deployed' | 'failed' | 'app not found' | 'aborted' | 'cancelled';

export interface Task {
  id: string;
  /** Unix seconds. */
  created: number;
  updated: number;
  app: string;
  author: string;
  project: string;
  images: { image: string; tag: string }[];
  status: TaskStatus;
  status_reason?: string;
  is_rollback?: true;
}

export const TASK_STATUS: Record<Status, TaskStatus> = {
  running: 'in progress',
  deployed: 'deployed',
  planned: 'failed',
  failed: 'failed',
  refused: 'failed',
  aborted: 'aborted',
  cancelled: 'cancelled',
  superseded: 'cancelled',
};

const ONLY_WATCHED =
  'This task only watched, so nothing was written to git. slipway writes the tag of a managed app ' +
  'only if the client has a token, in ARGO_WATCHER_DEPLOY_TOKEN or BEARER_TOKEN.';

export function requestOf({ app, author, project, images, timeout = 0 }: z.infer<typeof TaskBody>): RolloutRequest {
  return parseRequest({
    app,
    author,
    project,
    images: images.map(({ image, tag }) => `${image}:${tag}`),
    timeout: timeout > 0 ? `${timeout}s` : undefined,
  });
}

/** argo-watcher names an app in Argo CD's own namespace without that namespace. */
export function shortName(app: string, argoNamespace: string): string {
  return app.startsWith(`${argoNamespace}/`) ? app.slice(argoNamespace.length + 1) : app;
}

export function taskStatus({ status, reason }: RolloutResult): TaskStatus {
  return reason?.code === 'app-not-found' ? 'app not found' : TASK_STATUS[status];
}

/** A task has no field for a digest, so the cut is at the first colon after the name. */
function imageAndTag(reference: string): Task['images'][number] {
  const colon = reference.indexOf(':', splitImage(reference).name.length);
  return { image: reference.slice(0, colon), tag: reference.slice(colon + 1) };
}

/** All that a client prints of a failure. */
function statusReason({ status, reason, rollback, warnings, kind, project }: RolloutResult): string {
  const lines = [
    reason && `${status === reason.code ? status : `${status} (${reason.code})`}: ${reason.message}`,
    status === 'planned' && 'This was a dry run, and nothing was deployed.',
    rollback && `Rollback: ${rollback.status}${rollback.reason ? ` (${rollback.reason.message})` : ''}`,
    ...(reason ? warnings : []),
    kind === 'watch' && project && reason?.code === 'timeout' && ONLY_WATCHED,
  ];
  return lines.filter(Boolean).join('\n');
}

export function taskOf(result: RolloutResult, argoNamespace: string): Task {
  const { id, app, author = '', project = '', images, kind, startedAt, timeline } = result;
  const seconds = (time: string): number => Math.floor(Date.parse(time) / SECOND);
  return {
    id,
    created: seconds(startedAt),
    updated: seconds(timeline.at(-1)?.at ?? startedAt),
    app: shortName(app, argoNamespace),
    author,
    project,
    images: images.map(imageAndTag),
    status: taskStatus(result),
    status_reason: statusReason(result) || undefined,
    is_rollback: kind === 'restore' || undefined,
  };
}

/** Clients up to v0.10.7 ask again for ever, with no pause, when they read `aborted` or `cancelled`. */
export function forAnyClient(task: Task): Task {
  return task.status === 'aborted' || task.status === 'cancelled' ? { ...task, status: 'failed' } : task;
}
