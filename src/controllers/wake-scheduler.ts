import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { SECOND } from '../domain/common/duration.js';
import type { Log } from '../domain/common/log.js';
import { SCHEDULER_ID, TASK_QUEUE, WAKE_SIGNAL } from '../domain/common/temporal-names.js';
import type { FleetCache } from '../kube/synthesis/fleet.js';
import { type Controller, repeat } from './controller.js';
import { withCallTimeout } from './temporal-calls.js';

interface Dependencies {
  fleet: FleetCache;
  temporal: Client;
  log: Log;
}

/** Changes within this time share one signal. */
const WAKE_INTERVAL = 150;
const RESTART_CHECK_INTERVAL = 2 * SECOND;

/** Makes the `scheduler` workflow plan again, and starts it if it is not running. */
export async function wakeScheduler(temporal: Client): Promise<void> {
  await withCallTimeout(temporal, () =>
    temporal.workflow.signalWithStart('scheduler', {
      workflowId: SCHEDULER_ID,
      taskQueue: TASK_QUEUE,
      signal: WAKE_SIGNAL,
      signalArgs: [],
      staticSummary: 'Dispatches the syntheses of Compositions',
    }),
  );
}

async function isSchedulerRunning(temporal: Client): Promise<boolean> {
  try {
    const { status } = await withCallTimeout(temporal, () => temporal.workflow.getHandle(SCHEDULER_ID).describe());
    return status.name === 'RUNNING';
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
}

/** Wakes the scheduler whenever a Composition or Synthesizer has changed. */
export function schedulerWaker({ fleet, temporal, log }: Dependencies): Controller {
  return (signal) => {
    let signalledVersion: number | undefined;
    return repeat('wake the scheduler', WAKE_INTERVAL, signal, log, async () => {
      const { version } = fleet;
      if (version !== signalledVersion) await wakeScheduler(temporal);
      signalledVersion = version;
    });
  };
}

/** Starts the scheduler again after it was terminated. */
export function schedulerRestarter({ temporal, log }: Dependencies): Controller {
  return (signal) =>
    repeat('restart the scheduler', RESTART_CHECK_INTERVAL, signal, log, async () => {
      if (!(await isSchedulerRunning(temporal))) await wakeScheduler(temporal);
    });
}
