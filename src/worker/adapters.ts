// One function for each adapter, so that the doctor can build them as the worker does and report on each.
import { join } from 'node:path';
import { createArgoCd, singleConnection } from '../argo/connect.js';
import type { ArgoConnections } from '../argo/types.js';
import type { Config } from '../config.js';
import type { Log } from '../domain/common/log.js';
import type { Credentials } from '../git/credentials.js';
import { createRepositories } from '../git/repositories.js';
import type { Repositories } from '../git/types.js';
import { connectKube, type Kube } from '../kube/client.js';
import { openLedger } from '../ledger/open.js';
import type { Ledger } from '../ledger/types.js';
import type { Metrics } from '../metrics/metrics.js';
import { createNotifier, type Notifier } from '../notify/notifier.js';

/** The metrics that adapters count. */
export type AdapterMetrics = Pick<Metrics, 'pushed' | 'watchRestarted'>;

export function buildLedger({ dataDirectory, databaseUrl }: Config, log: Log): Ledger {
  return openLedger({ directory: dataDirectory, databaseUrl, log });
}

export function buildNotifier({ notify, temporalUiUrl, argo }: Config, temporalNamespace: string, log: Log): Notifier {
  return createNotifier({ ...notify, temporalUiUrl, temporalNamespace, argoUiUrl: argo.uiUrl }, log);
}

export function buildRepositories(
  { git, dataDirectory }: Config,
  credentials: Credentials,
  log: Log,
  metrics?: AdapterMetrics,
): Repositories {
  const directory = join(dataDirectory, 'mirrors');
  return createRepositories({ directory, credentials, committer: git.committer, log, onPush: metrics?.pushed });
}

/** Connects on first use: over Argo CD's REST API and without the scheduler, there need be no cluster. */
export function lazyKube(): () => Kube {
  let kube: Kube | undefined;
  return () => (kube ??= connectKube());
}

export function buildArgo(
  { argo: { namespace, api } }: Config,
  kube: () => Kube,
  log: Log,
  metrics?: AdapterMetrics,
): ArgoConnections {
  return singleConnection(createArgoCd({ namespace, api, kube, log, onWatchRestart: metrics?.watchRestarted }));
}
