import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import type { TemporalSettings } from '../client/temporal-connection.js';
import { repeat } from '../controllers/controller.js';
import { MINUTE } from '../domain/common/duration.js';
import type { Log } from '../domain/common/log.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';

/** Each waiting rollout holds an activity slot, so this is also the most rollouts that one worker takes at once. */
const ACTIVITY_SLOTS = 5000;
/** A rollout that is not cached is replayed when it wakes, which takes milliseconds. */
const CACHED_WORKFLOWS = 100;

/** A worker that is ready to run, and shuts down when the signal fires. */
export async function createTemporalWorker(
  { namespace, connection: options, readApiKey }: TemporalSettings,
  activities: object,
  signal: AbortSignal,
  log: Log,
): Promise<Worker> {
  const connection = await NativeConnection.connect(options);
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue: TASK_QUEUE,
    activities,
    workflowBundle: { codePath: fileURLToPath(new URL('../workflows.bundle.js', import.meta.url)) },
    maxConcurrentActivityTaskExecutions: ACTIVITY_SLOTS,
    maxCachedWorkflows: CACHED_WORKFLOWS,
    // In a burst, starting the new rollouts comes first, so that many share each push.
    workflowTaskPollerBehavior: { type: 'simple-maximum', maximum: 16 },
    nonStickyToStickyPollRatio: 0.75,
    // A heartbeat reports what a rollout waits for, and its reply brings a cancel. The activities limit their own rate.
    maxHeartbeatThrottleInterval: '1s',
    // How long a killed worker holds up a workflow that it had cached.
    stickyQueueScheduleToStartTimeout: '2s',
  });
  if (readApiKey)
    void repeat('read TEMPORAL_API_KEY_FILE', MINUTE, signal, log, () => connection.setApiKey(readApiKey()));
  signal.addEventListener('abort', () => worker.getState() === 'RUNNING' && worker.shutdown());
  return worker;
}
