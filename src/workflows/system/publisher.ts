import { continueAsNew, proxyActivities } from '@temporalio/workflow';
import type { LeadActivities } from '../../activities/lead.js';

const { lead } = proxyActivities<LeadActivities>({
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '8s',
  retry: { initialInterval: '1s', backoffCoefficient: 1 },
  summary: 'Publishes changes and keeps the ledger and the scheduler current, on one worker',
});

/** The singleton that picks the leader: the worker that holds its `lead` activity runs the controllers, until a retry moves it. */
export async function publisher(): Promise<void> {
  await lead();
  await continueAsNew<typeof publisher>();
}
