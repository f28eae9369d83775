import type { Client } from '@temporalio/client';
import { singleConnection } from '../argo/connect.js';
import type { ArgoCd, ArgoConnections } from '../argo/types.js';
import type { Config } from '../config.js';
import type { Log } from '../domain/common/log.js';
import { type Lock, locksInForce } from '../domain/rollout/locks.js';
import type { Repositories } from '../git/types.js';
import type { Ledger } from '../ledger/types.js';
import { createMetrics, type Metrics } from '../metrics/metrics.js';
import type { Notifier } from '../notify/notifier.js';
import type { Versions } from '../observer/types.js';
import { createVersions } from '../observer/versions.js';
import { argoOf, lazyKube, ledgerOf, notifierOf, repositoriesOf } from './adapters.js';
import { createSynthesis } from './synthesis.js';

/** What the activities and the HTTP server share. */
export interface Services {
  temporal: Client;
  ledger: Ledger;
  repositories: Repositories;
  argo: ArgoCd & ArgoConnections;
  versions: Versions;
  metrics: Metrics;
  notifier: Notifier;
  locks: () => Promise<Lock[]>;
  synthesis?: ReturnType<typeof createSynthesis>;
  argoNamespace: string;
  registryProxy?: string;
  log: Log;
  close(): Promise<void>;
}

export function startServices(config: Config, temporal: Client, log: Log): Services {
  const { freeze, rollouts } = config;
  const common = { temporal, log, argoNamespace: config.argo.namespace, registryProxy: rollouts.registryProxy };
  const ledger = ledgerOf(config, log);
  const notifier = notifierOf(config, temporal.options.namespace, log);
  const metrics: Metrics = createMetrics({
    ...common,
    ledger,
    probes: {
      argoTrouble: () => argo.whyUnavailable(),
      versionBacklog: () => versions.backlog(),
      schedulerQueue: () => synthesis?.queueLength() ?? 0,
    },
  });
  const kube = lazyKube();
  const repositories = repositoriesOf(config, log, metrics);
  const argo = singleConnection(argoOf(config, kube, log, metrics));
  const versions = createVersions({ ...common, argo, repositories });
  const locks = async (): Promise<Lock[]> => locksInForce(await ledger.locks(), freeze, Date.now());
  const shared = { ...common, ledger, repositories, argo, versions, metrics, locks };
  const synthesis = config.synthesis && createSynthesis({ ...shared, ...rollouts, settings: config.synthesis, kube });
  argo.start();
  return {
    ...shared,
    notifier,
    synthesis,
    async close() {
      versions.stop();
      await Promise.allSettled([synthesis?.stop(), argo.stop(), repositories.close()]);
      await ledger.close();
    },
  };
}
