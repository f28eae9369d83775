import { proxyActivities } from '@temporalio/workflow';
import type { StatusActivities } from '../../activities/record-status.js';
import type { RolloutResult } from '../../domain/rollout/result.js';

const { saveStatus } = proxyActivities<StatusActivities>({
  startToCloseTimeout: '30s',
  retry: { maximumInterval: '15s' },
});

/** Writes a final status that the ledger could not take at the time, however long that takes. */
export async function record(result: RolloutResult): Promise<void> {
  await saveStatus(result);
}
