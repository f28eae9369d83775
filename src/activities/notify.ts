import { activityInfo, cancellationSignal, heartbeat } from '@temporalio/activity';
import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import { messageOf } from '../domain/common/errors.js';
import type { Channel, Notice, NoticeType } from '../domain/rollout/notices.js';
import type { Notifier } from '../notify/notifier.js';
import { Declined } from '../notify/post.js';

export interface NotifyActivities {
  channelsFor(types: NoticeType[]): Promise<Channel[]>;
  /** In order. Fails unless all got through; a retry sends only the rest. */
  deliverNotices(channel: Channel, notices: Notice[]): Promise<void>;
}

export function createNotifyActivities({ notifier }: { notifier: Notifier }): NotifyActivities {
  return {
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
      // Benign, because the notifier has logged it, and it is no fault of the worker.
      const category = ApplicationFailureCategory.BENIGN;
      throw ApplicationFailure.create({ message: messageOf(failure), type: 'undelivered', category });
    },
  };
}
