import { activityInfo, cancellationSignal, heartbeat } from '@temporalio/activity';
import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import { messageOf } from '../domain/common/errors.js';
import type { Channel, Notice, NoticeType } from '../domain/rollout/notices.js';
import type { Notifier } from '../notify/notifier.js';
import { Declined } from '../notify/post.js';

export interface NotifyActivities {
  channelsFor(types: NoticeType[]): Promise<Channel[]>;
  /** Delivers in order, and fails unless all got through. A retry sends only the rest. */
  deliverNotices(channel: Channel, notices: Notice[]): Promise<void>;
  /** For the `announce` workflow, under a name that release 0.1.0 lacks. */
  deliverAction(channel: Channel, notice: Notice): Promise<void>;
}

export function createNotifyActivities({ notifier }: { notifier: Notifier }): NotifyActivities {
  const activities: NotifyActivities = {
    deliverAction: (channel, notice) => activities.deliverNotices(channel, [notice]),

    channelsFor: async (types) => [...new Set(types.flatMap((type) => notifier.channelsFor(type)))],

    async deliverNotices(channel, notices) {
      const delivered = new Set((activityInfo().heartbeatDetails ?? []) as number[]);
      let failure: unknown;
      for (const [index, notice] of notices.entries()) {
        if (delivered.has(index)) continue;
        cancellationSignal().throwIfAborted();
        try {
          await notifier.deliver(channel, notice);
          delivered.add(index);
        } catch (error) {
          failure = error;
          // One notice that a receiver will never take must not hold back the others.
          if (!(error instanceof Declined)) break;
        }
        heartbeat([...delivered]);
      }
      if (!failure) return;
      // Temporal logs no benign failure. The notifier has logged this one, and it is no fault of the worker.
      const category = ApplicationFailureCategory.BENIGN;
      throw ApplicationFailure.create({ message: messageOf(failure), type: 'undelivered', category });
    },
  };
  return activities;
}
