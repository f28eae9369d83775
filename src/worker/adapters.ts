import { join } from 'node:path';
import { createArgoCd } from '../argo/connect.js';
import type { ArgoCd } from '../argo/types.js';
import type { Config } from '../config.js';
import type { Log } from '../domain/common/log.js';
import { createRepositories } from '../git/repositories.js';
import type { Repositories } from '../git/types.js';
import { connectKube, type Kube } from '../kube/client.js';
import { openLedger } from '../ledger/open.js';
import type { Ledger } from '../ledger/types.js';
import type { Metrics } from '../metrics/metrics.js';
import { createNotifier, type Notifier } from '../notify/notifier.js';

export type Meters = Pick<Metrics, 'pushed' | 'watchRestarted'>;

// One function each, so that the doctor can build every adapter as the worker does and report each one's fault.

export function ledgerOf({ dataDirectory, databaseUrl }: Config, log: Log): Ledger {
  return openLedger({ directory: dataDirectory, databaseUrl, log });
}

export function notifierOf({ notify, temporalUiUrl, argo }: Config, temporalNamespace: string, log: Log): Notifier {
  return createNotifier({ ...notify, temporalUiUrl, temporalNamespace, argoUiUrl: argo.uiUrl }, log);
}

export function repositoriesOf({ git, dataDirectory }: Config, log: Log, meters?: Meters): Repositories {
  return createRepositories({ ...git, directory: join(dataDirectory, 'mirrors'), log, onPush: meters?.pushed });
}

/** Connects on first use: over Argo CD's REST API and without the scheduler, there need be no cluster. */
export function lazyKube(): () => Kube {
  let kube: Kube | undefined;
  return () => (kube ??= connectKube());
}

export function argoOf({ argo: { namespace, api } }: Config, kube: () => Kube, log: Log, meters?: Meters): ArgoCd {
  return createArgoCd({ namespace, api, kube, log, onWatchRestart: meters?.watchRestarted });
}
