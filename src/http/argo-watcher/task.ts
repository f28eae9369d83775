// Translates between argo-watcher's tasks and slipway's rollouts.
import { z } from 'zod';
import { type ArgoNamespaces, shortName } from '../../domain/common/app-id.js';
import { SECOND } from '../../domain/common/duration.js';
import { splitImage } from '../../domain/common/image.js';
import { KIND_TRAITS } from '../../domain/rollout/kinds.js';
import { parseRequest, type RolloutRequest } from '../../domain/rollout/request.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { type TaskStatus, taskStatus } from '../../domain/rollout/task-status.js';

const requiredText = z.string().trim().min(1);

/** Not strict: clients send their whole task, with fields that differ by release. */
export const taskBody = z.object({
  app: requiredText,
  author: requiredText,
  project: requiredText,
  images: z.array(z.object({ image: requiredText, tag: requiredText })),
  timeout: z.int().optional(),
});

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

const MISSING_TOKEN_HINT =
  'This task only watched, so nothing was written to git. slipway writes the tag of a managed app ' +
  'only if the client has a token, in ARGO_WATCHER_DEPLOY_TOKEN or BEARER_TOKEN.';

export function requestOf({ app, author, project, images, timeout = 0 }: z.infer<typeof taskBody>): RolloutRequest {
  return parseRequest({
    app,
    author,
    project,
    images: images.map(({ image, tag }) => `${image}:${tag}`),
    timeout: timeout > 0 ? `${timeout}s` : undefined,
  });
}

/** A task has no field for a digest, so the cut is at the first colon after the name. */
function imageAndTag(reference: string): Task['images'][number] {
  const colon = reference.indexOf(':', splitImage(reference).name.length);
  return { image: reference.slice(0, colon), tag: reference.slice(colon + 1) };
}

/** The `status_reason`, which is all that a client prints of a failure. */
function statusReason({ status, reason, rollback, warnings, kind, project }: RolloutResult): string {
  const lines = [
    reason && `${status === reason.code ? status : `${status} (${reason.code})`}: ${reason.message}`,
    status === 'planned' && 'This was a dry run, and nothing was deployed.',
    rollback && `Rollback: ${rollback.status}${rollback.reason ? ` (${rollback.reason.message})` : ''}`,
    ...(reason ? warnings : []),
    KIND_TRAITS[kind].writes === 'nothing' && project && reason?.code === 'timeout' && MISSING_TOKEN_HINT,
  ];
  return lines.filter(Boolean).join('\n');
}

export function taskOf(result: RolloutResult, argoNamespaces: ArgoNamespaces): Task {
  const { id, app, author = '', project = '', images, kind, startedAt, timeline } = result;
  const seconds = (time: string): number => Math.floor(Date.parse(time) / SECOND);
  return {
    id,
    created: seconds(startedAt),
    updated: seconds(timeline.at(-1)?.at ?? startedAt),
    app: shortName(app, argoNamespaces),
    author,
    project,
    images: images.map(imageAndTag),
    status: taskStatus(result),
    status_reason: statusReason(result) || undefined,
    is_rollback: KIND_TRAITS[kind].isRollback || undefined,
  };
}

/** Clients up to v0.10.7 ask again for ever, with no pause, when they read `aborted` or `cancelled`. */
export function forOldClients(task: Task): Task {
  return task.status === 'aborted' || task.status === 'cancelled' ? { ...task, status: 'failed' } : task;
}
