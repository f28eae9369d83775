import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { createSchedulingActivities, type SchedulingActivities } from '../activities/synthesis/scheduling.js';
import { createSynthesisActivities, type SynthesisActivities } from '../activities/synthesis/synthesize.js';
import type { ArgoCd } from '../argo/types.js';
import type { Config } from '../config.js';
import { InputKeeper } from '../controllers/input-revisions.js';
import { repairSyntheses } from '../controllers/repair-syntheses.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf, Outage, UsageError } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { SCHEDULER_ID, TASK_QUEUE, WAKE_SIGNAL } from '../domain/common/temporal-names.js';
import type { WorkerDefaults } from '../domain/rollout/admission.js';
import type { Lock } from '../domain/rollout/locks.js';
import { type CompositionsOverview, overviewOf } from '../domain/synthesis/overview.js';
import { type Schedule, schedule } from '../domain/synthesis/schedule.js';
import type { Repositories } from '../git/types.js';
import type { Kube } from '../kube/client.js';
import { INSTALL_CRDS } from '../kube/synthesis/checkup.js';
import { FleetCache } from '../kube/synthesis/fleet.js';
import { Store } from '../kube/synthesis/store.js';
import type { Ledger } from '../ledger/types.js';
import { RenderSlots } from '../render/slots.js';
import type { Meters } from './adapters.js';
import { repeat } from './repeat.js';

/** Changes within this time share one wake. */
const COALESCE = 150;
const CHECK_INTERVAL = 2 * SECOND;
const CALL_TIMEOUT = 10 * SECOND;

interface Dependencies extends WorkerDefaults {
  settings: NonNullable<Config['synthesis']>;
  kube: () => Kube;
  argo: ArgoCd;
  repositories: Repositories;
  ledger: Ledger;
  locks: () => Promise<Lock[]>;
  temporal: Client;
  argoNamespace: string;
  metrics?: Meters;
  log: Log;
}

export interface SynthesisService {
  activities: SchedulingActivities & SynthesisActivities;
  overview(): Promise<CompositionsOverview>;
  queueLength(): number;
  /** For a change that no watch shows, such as an unlock. */
  wake(): void;
  /** What only one worker may do: keep the inputs' revisions, wake the scheduler, and repair what was terminated. */
  lead(signal: AbortSignal): Promise<void>;
  stop(): Promise<void>;
}

export function createSynthesis(dependencies: Dependencies): SynthesisService {
  const { temporal, locks, log, argoNamespace, timeout, acceptSuspended, metrics } = dependencies;
  const settings = { ...dependencies.settings, argoNamespace };
  const store = new Store(dependencies.kube());
  const fleet = new FleetCache(store.kube, log, metrics?.watchRestarted);
  fleet.start();

  const bounded = <T>(call: () => Promise<T>): Promise<T> => temporal.withDeadline(Date.now() + CALL_TIMEOUT, call);
  const wake = (): Promise<unknown> =>
    bounded(() =>
      temporal.workflow.signalWithStart('scheduler', {
        workflowId: SCHEDULER_ID,
        taskQueue: TASK_QUEUE,
        signal: WAKE_SIGNAL,
        signalArgs: [],
        staticSummary: 'Dispatches the syntheses of Compositions',
      }),
    );

  async function revive(): Promise<void> {
    const status = await bounded(() => temporal.workflow.getHandle(SCHEDULER_ID).describe()).then(
      (description) => description.status.name,
      (error: unknown) => (error instanceof WorkflowNotFoundError ? undefined : Promise.reject(error)),
    );
    if (status !== 'RUNNING') await wake();
  }

  function scheduleNow(inForce: Lock[]): Schedule {
    const [compositions, synthesizers] = [fleet.compositions.values(), fleet.synthesizers.values()];
    return schedule({ compositions, synthesizers, locks: inForce }, settings, Date.now());
  }

  return {
    activities: {
      ...createSchedulingActivities({ store, fleet, settings, locks }),
      ...createSynthesisActivities({
        ...dependencies,
        store,
        fleet,
        functionsDirectory: settings.functionsDirectory,
        slots: new RenderSlots(settings.concurrency),
        defaults: { timeout, acceptSuspended },
      }),
    },

    async overview() {
      await fleet.reaches(() => fleet.state.is !== 'loading', CALL_TIMEOUT);
      const { state } = fleet;
      if (state.is === 'absent') throw new UsageError(`${state.why} ${INSTALL_CRDS}`);
      if (state.is !== 'current') throw new Outage('argo-unreachable', state.why);
      return overviewOf(fleet.compositions.values(), scheduleNow(await locks()));
    },

    queueLength: () => scheduleNow([]).pending.length,

    wake: () => void wake().catch((error) => log.warn({ error: messageOf(error) }, 'could not wake the scheduler')),

    async lead(signal) {
      const keeper = new InputKeeper(store, fleet, log);
      let toldOf: number | undefined;
      await Promise.all([
        repeat("update the inputs' revisions", COALESCE, signal, log, () => keeper.update()),
        repeat('wake the scheduler', COALESCE, signal, log, async () => {
          const { version } = fleet;
          if (version !== toldOf) await wake();
          toldOf = version;
        }),
        repeat('bring the scheduler back', CHECK_INTERVAL, signal, log, revive),
        repeat('repair syntheses', CHECK_INTERVAL, signal, log, () =>
          bounded(() => repairSyntheses({ store, fleet, temporal, argoNamespace })),
        ),
      ]);
      await keeper.stop();
    },

    stop: () => fleet.stop(),
  };
}
