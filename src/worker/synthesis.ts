import type { Client } from '@temporalio/client';
import { createSchedulingActivities, type SchedulingActivities } from '../activities/synthesis/scheduling.js';
import { createSynthesisActivities, type SynthesisActivities } from '../activities/synthesis/synthesize.js';
import type { ArgoConnections } from '../argo/types.js';
import type { Checks } from '../checks/checks.js';
import type { Config } from '../config.js';
import type { Controller } from '../controllers/controller.js';
import { inputRevisionUpdater } from '../controllers/input-revisions.js';
import { synthesisRepairer } from '../controllers/repair-syntheses.js';
import { schedulerRestarter, schedulerWaker, wakeScheduler } from '../controllers/wake-scheduler.js';
import type { ArgoNamespaces } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf, Outage, UsageError } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { WorkerDefaults } from '../domain/rollout/admission.js';
import type { Lock } from '../domain/rollout/locks.js';
import { type CompositionsOverview, overviewOf } from '../domain/synthesis/overview.js';
import { type Schedule, schedule } from '../domain/synthesis/schedule.js';
import type { Repositories } from '../git/types.js';
import type { Kube } from '../kube/client.js';
import { FleetCache } from '../kube/synthesis/fleet.js';
import { INSTALL_CRDS } from '../kube/synthesis/prerequisites.js';
import { Store } from '../kube/synthesis/store.js';
import type { Ledger } from '../ledger/types.js';
import { RenderSlots } from '../render/slots.js';
import type { AdapterMetrics } from './adapters.js';

const FIRST_LIST_TIMEOUT = 10 * SECOND;

interface Dependencies extends WorkerDefaults {
  settings: NonNullable<Config['synthesis']>;
  kube: () => Kube;
  argo: ArgoConnections;
  repositories: Repositories;
  checks: Checks;
  ledger: Ledger;
  locks: () => Promise<Lock[]>;
  temporal: Client;
  argoNamespaces: ArgoNamespaces;
  metrics?: AdapterMetrics;
  log: Log;
}

export interface SynthesisService {
  activities: SchedulingActivities & SynthesisActivities;
  controllers: Controller[];
  overview(): Promise<CompositionsOverview>;
  queueLength(): number;
  /** Wakes the scheduler for a change that no watch shows, such as an unlock. */
  wake(): void;
  stop(): Promise<void>;
}

export function createSynthesis(dependencies: Dependencies): SynthesisService {
  const { argo, temporal, locks, log, argoNamespaces, timeout, acceptSuspended, metrics } = dependencies;
  const hasOutageOfItsOwn = (app: string): boolean =>
    argo.for(app).whyUnavailable() !== undefined && argo.all().some((other) => !other.whyUnavailable());
  const settings = { ...dependencies.settings, argoNamespaces, hasOutageOfItsOwn };
  const store = new Store(dependencies.kube());
  const fleet = new FleetCache(store.kube, log, metrics?.watchRestarted);
  fleet.start();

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

    controllers: [inputRevisionUpdater, schedulerWaker, schedulerRestarter, synthesisRepairer].map((create) =>
      create({ store, fleet, temporal, argoNamespaces, log }),
    ),

    async overview() {
      await fleet.waitUntil(() => fleet.state.kind !== 'loading', FIRST_LIST_TIMEOUT);
      const { state } = fleet;
      if (state.kind === 'absent') throw new UsageError(`${state.why} ${INSTALL_CRDS}`);
      if (state.kind !== 'current') throw new Outage('argo-unreachable', state.why);
      return overviewOf(fleet.compositions.values(), scheduleNow(await locks()));
    },

    queueLength: () => scheduleNow([]).pending.length,

    wake() {
      wakeScheduler(temporal).catch((error) => log.warn({ error: messageOf(error) }, 'could not wake the scheduler'));
    },

    stop: () => fleet.stop(),
  };
}
