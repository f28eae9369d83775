// The real workflows on a real Temporal server, with scripted activities, for the orders of events that a cluster seldom gives.
import { activityInfo, cancelled } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { withTemporalFailures } from '../../../src/activities/failures.js';
import { withHeartbeat } from '../../../src/activities/heartbeat.js';
import { temporalClient, temporalSettings } from '../../../src/client/temporal-connection.js';
import { PROJECT_ROOT, temporalNamespace, until } from '../../support/index.js';
import '../../support/quiet-temporal.js';
import { recordingLog } from '../../support/samples.js';

export const APP = {
  metadata: { name: 'web', namespace: 'argocd', annotations: { 'slipway/managed': 'true' } },
  spec: {},
};
export const DEFAULTS = { timeout: 60_000, acceptSuspended: false };

export const written = (commit) => ({
  change: { repoURL: 'https://git.example.com/web', branch: 'main', commit, committed: true },
  previousImages: ['web:1'],
  warnings: [],
});
export const verdict = (outcome) => ({ judgement: { ...outcome, warnings: [] } });
export const untilCancelled = () => withHeartbeat(() => cancelled().catch(() => undefined), 50);
export const failWhenCancelled = () => withHeartbeat(() => cancelled(), 50);

/** The activities that every runbook calls, as they answer when all goes well. */
export const RUNBOOK_ACTIVITIES = {
  recordStatus: () => ({ saved: true, app: 'argocd/web', searchable: false, notifies: false }),
  saveStatus: () => undefined,
  markStopping: () => undefined,
  recordBaseline: () => ({}),
  awaitVerdict: () => verdict({ status: 'deployed' }),
};

/** A promise that the test resolves, with `open`. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

/** Runs a worker for the enclosing `describe`. An activity that a workflow's script leaves out answers as in `usually`. */
export function useScriptedWorker(usually) {
  const scripts = new Map();
  let worker, running, connection;

  async function scriptOfAncestor(workflowId) {
    const { parentExecution: parent } = await temporal.client.workflow.getHandle(workflowId).describe();
    return parent && (scripts.get(parent.workflowId) ?? scriptOfAncestor(parent.workflowId));
  }

  const scripted =
    (name) =>
    async (...args) => {
      // A `record` workflow has an id of its own, and names its rollout in its argument.
      const { workflowId } = activityInfo().workflowExecution;
      const script = scripts.get(workflowId) ?? scripts.get(args[0]?.id) ?? (await scriptOfAncestor(workflowId));
      script?.calls.push(name);
      return (script?.[name] ?? usually[name])(...args);
    };

  const temporal = {
    client: undefined as Client,

    /** Starts a workflow whose activities answer as `script` says. */
    async start(type, workflowId, input, script = {}, options = {}) {
      const calls = [];
      scripts.set(workflowId, { ...script, calls });
      const handle = await temporal.client.workflow.start(type, {
        workflowId,
        taskQueue: 'slipway',
        args: [input],
        ...options,
      });
      return {
        id: workflowId,
        calls,
        /** A test may change it while the workflow runs. */
        script: scripts.get(workflowId),
        handle,
        reach: (step, times = 1) => until(step, () => calls.filter((call) => call === step).length >= times),
        result: () => handle.result(),
        cancel: (options = {}) => handle.signal('cancel', options),
      };
    },
  };

  before(async () => {
    const { address, namespace } = await temporalNamespace();
    temporal.client = temporalClient(temporalSettings({ TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace }));
    connection = await NativeConnection.connect({ address });
    const activities = Object.fromEntries(Object.keys(usually).map((name) => [name, scripted(name)]));
    worker = await Worker.create({
      connection,
      namespace,
      taskQueue: 'slipway',
      maxHeartbeatThrottleInterval: '50ms',
      workflowBundle: { codePath: `${PROJECT_ROOT}dist/workflows.bundle.js` },
      activities: withTemporalFailures(activities, recordingLog()),
    });
    running = worker.run();
  });

  after(async () => {
    worker.shutdown();
    await running;
    await Promise.all([connection.close(), temporal.client.connection.close()]);
  });

  return temporal;
}
