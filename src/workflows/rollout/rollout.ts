import { workflowInfo } from '@temporalio/workflow';
import { queuedFromInput } from '../../domain/rollout/queued.js';
import type { ReleaseStageRef, RolloutResult } from '../../domain/rollout/result.js';
import { admitRequest } from './admit-request.js';
import { executeRunbook } from './runbook.js';

/** Takes images to an app through git and Argo CD. Its steps are in runbook.ts. Only a parent workflow may give `release`. */
export async function rollout(input: unknown, release?: ReleaseStageRef): Promise<RolloutResult> {
  const { workflowId, startTime, parent } = workflowInfo();
  return executeRunbook({
    queued: { ...queuedFromInput(workflowId, input, startTime), ...(parent && release && { release }) },
    admit: (run) => admitRequest(run, input),
  });
}
