// One function for each adapter, so that the doctor can build them as the worker does and report on each.
import { join } from 'node:path';
import { createArgoCd } from '../argo/connect.js';
import { Connections } from '../argo/connections.js';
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

export function buildNotifier(config: Config, temporalNamespace: string, log: Log): Notifier {
  const { notify, publicUrl, temporalUiUrl, argo, argoUiUrls } = config;
  const linkBases = { publicUrl, temporalUiUrl, temporalNamespace, argoUiUrl: argo.uiUrl, argoUiUrls };
  return createNotifier({ ...notify, ...linkBases }, log);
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

export function buildArgo(config: Config, kube: () => Kube, log: Log, metrics?: AdapterMetrics): Connections {
  const { namespace, api } = config.argo;
  const common = { log, onWatchRestart: metrics?.watchRestarted };
  return new Connections({
    ...common,
    connectDefault: (isArgoNamespace) => createArgoCd({ ...common, namespace, api, kube, isArgoNamespace }),
    defaultNamespace: namespace,
    named: config.otherArgos,
  });
}
