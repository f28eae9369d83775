import { createAnswerActivities } from '../activities/answer.js';
import { createApi } from '../api/api.js';
import { releasesWithBackpressure, withBackpressure } from '../api/backpressure.js';
import { PING_TIMEOUT_MS, watchOutages } from '../api/outage-watch.js';
import { recordedRollouts } from '../api/release-standing.js';
import { withUndoneBy } from '../api/undone-by.js';
import { createProviders } from '../auth/providers.js';
import { temporalRollouts } from '../client/temporal.js';
import { call } from '../client/temporal-connection.js';
import { temporalReleases } from '../client/temporal-releases.js';
import type { Config } from '../config.js';
import { releaseWaker } from '../controllers/wake-releases.js';
import { SECOND } from '../domain/common/duration.js';
import { pipelineFor, stageOfApp } from '../domain/release/pipeline.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { argoWatcherConfig } from '../http/argo-watcher/config.js';
import { startHttp } from '../http/server.js';
import { createAppRows } from '../observer/app-list.js';
import { version } from '../version.js';
import type { Services } from './services.js';

/** So that an outage's start is known even if nobody has the page open. */
const OUTAGE_CHECK_INTERVAL_MS = 15 * SECOND;

export interface ServedApi {
  /** For clients that reach only Temporal. */
  activities: object;
  close(): Promise<void>;
}

/** Serves the API over HTTP. `whyNotReady` says why the worker cannot take work, if it cannot. */
export async function serveApi(
  config: Config,
  services: Services,
  whyNotReady: () => Promise<string | undefined>,
): Promise<ServedApi> {
  const { temporal, ledger, argo, argoNamespaces, locks, metrics, log } = services;
  async function recorded(id: string): Promise<RolloutResult | undefined> {
    const result = await ledger.get(id);
    return result && withUndoneBy(services, result);
  }
  const rollouts = temporalRollouts(temporal, { recorded }, argoNamespaces);
  const releases = temporalReleases(temporal, {
    recordedRelease: (id) => ledger.getRelease(id),
    rolloutsOf: (_, stage) => recordedRollouts(services, stage.rollouts),
  });
  const settings = { ...config, version, providers: createProviders(), temporalNamespace: temporal.options.namespace };
  const describeNamespace = (): Promise<unknown> =>
    temporal.workflowService.describeNamespace({ namespace: settings.temporalNamespace });
  const outages = watchOutages({
    argo,
    whyStateUnavailable: services.whyStateUnavailable,
    pingLedger: () => ledger.ping(),
    pingTemporal: () => call(temporal, describeNamespace, PING_TIMEOUT_MS),
  });
  const api = createApi({
    outages,
    publicSettings: () => argoWatcherConfig(settings),
    rollouts: withBackpressure(rollouts, ledger),
    releases: releasesWithBackpressure(releases, ledger),
    pipelineFor: (service) => pipelineFor(services.config.current(), service),
    appRows: createAppRows(services),
    isProduction: (app) => stageOfApp(services.config.current(), app)?.stage.production ?? false,
    scheduler: services.synthesis,
    defaultTimeoutMs: config.rollouts.timeout,
    ledger,
    argo,
    argoNamespaces,
    registryProxy: services.registryProxy,
    locks,
    wakeReleases: releaseWaker(services),
    metrics,
    whyNotReady,
    whyStateUnavailable: services.whyStateUnavailable,
    log,
  });
  const http = await startHttp({ api, settings, log });
  const outageTimer = setInterval(() => void outages(), OUTAGE_CHECK_INTERVAL_MS).unref();
  return {
    activities: createAnswerActivities(api),
    close() {
      clearInterval(outageTimer);
      return http.close();
    },
  };
}
