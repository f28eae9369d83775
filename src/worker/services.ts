import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import type { ArgoConnections } from '../argo/types.js';
import { type Checks, createChecks } from '../checks/checks.js';
import { type LiveConfig, settingsAtStart } from '../config/live.js';
import type { ArgoNamespaces } from '../domain/common/app-id.js';
import type { Log } from '../domain/common/log.js';
import { stageOfApp } from '../domain/release/pipeline.js';
import { type Lock, locksInForce } from '../domain/rollout/locks.js';
import { createAppTokens } from '../forge/app-tokens.js';
import { createForges } from '../forge/forges.js';
import type { Forges } from '../forge/types.js';
import { createCredentials, type Credentials } from '../git/credentials.js';
import type { Repositories } from '../git/types.js';
import type { Ledger } from '../ledger/types.js';
import { createMetrics, type Metrics } from '../metrics/metrics.js';
import type { Notifier } from '../notify/notifier.js';
import type { Versions } from '../observer/types.js';
import { createVersions } from '../observer/versions.js';
import { createRegistries, type Registries } from '../registry/registries.js';
import { buildArgo, buildLedger, buildNotifier, buildRepositories, lazyKube } from './adapters.js';
import { createStorageCheck } from './storage.js';
import { createSynthesis } from './synthesis.js';

/** What the activities and the HTTP server share. */
export interface Services {
  config: LiveConfig;
  temporal: Client;
  ledger: Ledger;
  credentials: Credentials;
  repositories: Repositories;
  forges: Forges;
  registries: Registries;
  checks: Checks;
  argo: ArgoConnections;
  versions: Versions;
  metrics: Metrics;
  notifier: Notifier;
  locks: () => Promise<Lock[]>;
  whyStateUnavailable: () => Promise<string | undefined>;
  synthesis?: ReturnType<typeof createSynthesis>;
  argoNamespaces: ArgoNamespaces;
  registryProxy?: string;
  log: Log;
  close(): Promise<void>;
}

export function startServices(liveConfig: LiveConfig, temporal: Client, log: Log): Services {
  const config = settingsAtStart(liveConfig);
  const { freeze, rollouts } = config;
  const common = { temporal, log, argoNamespaces: config.argoNamespaces, registryProxy: rollouts.registryProxy };
  const ledger = buildLedger(config, log);
  const whyStateUnavailable = createStorageCheck(ledger, [config.dataDirectory, join(config.dataDirectory, 'mirrors')]);
  const notifier = buildNotifier(config, temporal.options.namespace, log);
  const metrics: Metrics = createMetrics({
    ...common,
    ledger,
    probes: {
      whyStateUnavailable,
      whyArgoUnavailable: () =>
        argo
          .all()
          .map((connection) => connection.whyUnavailable())
          .find(Boolean),
      argoCds: () => argo.all(),
      versionBacklog: () => versions.backlog(),
      schedulerQueue: () => synthesis?.queueLength() ?? 0,
    },
  });
  const kube = lazyKube();
  const credentials = createCredentials(() => liveConfig.current().repositories, createAppTokens());
  const repositories = buildRepositories(config, credentials, log, metrics);
  const forges = createForges({ credentials, log });
  const registries = createRegistries(() => liveConfig.current().registries, log, {
    registryProxy: rollouts.registryProxy,
  });
  const checks = createChecks(() => liveConfig.current().checks, log, {
    stageOf: (app) => stageOfApp(liveConfig.current(), app),
  });
  const argo = buildArgo(config, kube, log, metrics);
  const versions = createVersions({ ...common, argo, repositories, ledger });
  liveConfig.onChange(({ otherArgos }) => argo.update(otherArgos));
  liveConfig.onChange(() => versions.clear());
  const locks = async (): Promise<Lock[]> => locksInForce(await ledger.locks(), freeze, Date.now());
  const shared = { ...common, ledger, repositories, forges, registries, checks, argo, versions, metrics, locks };
  const synthesis = config.synthesis && createSynthesis({ ...shared, ...rollouts, settings: config.synthesis, kube });
  argo.start();
  return {
    ...shared,
    config: liveConfig,
    whyStateUnavailable,
    credentials,
    notifier,
    synthesis,
    async close() {
      versions.stop();
      forges.close();
      await Promise.allSettled([synthesis?.stop(), argo.stop(), repositories.close()]);
      await ledger.close();
    },
  };
}
