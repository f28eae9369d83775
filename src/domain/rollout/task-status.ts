// A rollout's status in argo-watcher's words, which its API and its metrics both use.
import type { RolloutResult, Status } from './result.js';

export type TaskStatus = 'in progress' | 'deployed' | 'failed' | 'app not found' | 'aborted' | 'cancelled';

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

export function taskStatus({ status, reason }: RolloutResult): TaskStatus {
  return reason?.code === 'app-not-found' ? 'app not found' : TASK_STATUS[status];
}
