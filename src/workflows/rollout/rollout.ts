import { workflowInfo } from '@temporalio/workflow';
import { queuedFromInput } from '../../domain/rollout/queued.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { admitRequest } from './admit-request.js';
import { executeRunbook } from './runbook.js';

/** Takes images to an app through git and Argo CD. Its steps are in runbook.ts. */
export async function rollout(input: unknown): Promise<RolloutResult> {
  const { workflowId, startTime } = workflowInfo();
  return executeRunbook({
    queued: queuedFromInput(workflowId, input, startTime),
    admit: (run) => admitRequest(run, input),
  });
}
