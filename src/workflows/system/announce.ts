import { proxyActivities } from '@temporalio/workflow';
import type { NotifyActivities } from '../../activities/notify.js';
import type { Channel, Notice } from '../../domain/rollout/notices.js';
import { allDelivered, DELIVERY_OPTIONS } from './notify.js';

const { deliverAction } = proxyActivities<NotifyActivities>(DELIVERY_OPTIONS);

/**
 * Like `notify`, for a lock, a block or break-glass. During an upgrade, a worker of release 0.1.0 would take such a
 * notice for one that nobody wants, and drop it. It fails a workflow task or activity that it does not know, which
 * Temporal then gives to another.
 */
export async function announce({ notice, channels }: { notice: Notice; channels: Channel[] }): Promise<void> {
  await allDelivered(channels.map((channel) => deliverAction(channel, notice)));
}
