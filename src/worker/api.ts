import { createAnswerActivities } from '../activities/answer.js';
import { createApi } from '../api/api.js';
import { releasesWithBackpressure, withBackpressure } from '../api/backpressure.js';
import { recordedRollouts } from '../api/release-standing.js';
import { withUndoneBy } from '../api/undone-by.js';
import { createProviders } from '../auth/providers.js';
import { temporalRollouts } from '../client/temporal.js';
import { temporalReleases } from '../client/temporal-releases.js';
import type { Config } from '../config.js';
import { releaseWaker } from '../controllers/wake-releases.js';
import { pipelineFor, stageOfApp } from '../domain/release/pipeline.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { argoWatcherConfig } from '../http/argo-watcher/config.js';
import { startHttp } from '../http/server.js';
import { createAppRows } from '../observer/app-list.js';
import { version } from '../version.js';
import type { Services } from './services.js';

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
  const api = createApi({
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
  return { activities: createAnswerActivities(api), close: () => http.close() };
}
