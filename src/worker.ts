// `slipway worker`: reads the settings, builds the adapters, wires them up, and shuts down cleanly.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import type { Client } from '@temporalio/client';
import { call, temporalClient, type TemporalSettings, temporalSettings } from './client/temporal-connection.js';
import { readConfig } from './config.js';
import { CONFIG_POLL_INTERVAL, type LiveConfig, ReloadingConfig, settingsAtStart } from './config/live.js';
import { repeat } from './controllers/controller.js';
import { SECOND } from './domain/common/duration.js';
import { messageOf } from './domain/common/errors.js';
import type { Log } from './domain/common/log.js';
import { TASK_QUEUE } from './domain/common/temporal-names.js';
import { version } from './version.js';
import { createActivities } from './worker/activities.js';
import { serveApi } from './worker/api.js';
import { startEmbeddedTemporal } from './worker/embedded.js';
import { createLog, installTemporalRuntime } from './worker/log.js';
import { retryUntilStopped } from './worker/retry-until-stopped.js';
import { HOW_TO_ADD_SEARCH_ATTRIBUTES, registerSearchAttributes } from './worker/search-attributes.js';
import { startServices } from './worker/services.js';
import { createTemporalWorker } from './worker/temporal-worker.js';

/** Work that has not been handed over by then is taken over by another worker, as after a crash. */
const SHUTDOWN_TIMEOUT = 8 * SECOND;
const PUBLISHER_CHECK_INTERVAL = 3 * SECOND;

/** Starts the publisher workflow unless it runs, so that it comes back if it is terminated. */
async function ensurePublisher(temporal: Client): Promise<void> {
  const options = {
    taskQueue: TASK_QUEUE,
    workflowId: 'slipway-publisher',
    workflowIdConflictPolicy: 'USE_EXISTING',
  } as const;
  await call(temporal, () => temporal.workflow.start('publisher', options));
}

async function serve(
  liveConfig: LiveConfig,
  settings: TemporalSettings,
  stopping: AbortSignal,
  log: Log,
): Promise<void> {
  const config = settingsAtStart(liveConfig);
  const temporal = temporalClient(settings);
  const services = startServices(liveConfig, temporal, log);
  const { argo, ledger } = services;
  await services.notifier.check();
  let isPolling = false;
  async function whyNotReady(): Promise<string | undefined> {
    if (stopping.aborted) return 'shutting down';
    if (!isPolling) return 'not connected to Temporal yet';
    return undefined;
  }
  const api = await serveApi(config, services, whyNotReady);

  const [worker] = await Promise.all([
    retryUntilStopped('connect to Temporal', stopping, log, async () => {
      const searchable = await registerSearchAttributes(temporal);
      if (!searchable) log.warn({}, HOW_TO_ADD_SEARCH_ATTRIBUTES);
      return createTemporalWorker(
        settings,
        createActivities(config, services, api.activities, searchable),
        stopping,
        log,
      );
    }),
    // Loaded now, so that the first rollout need not wait. If one is unavailable, the rollouts report that.
    // The first Argo CD to answer is enough, since one that hangs must not keep the others' apps waiting.
    Promise.allSettled([Promise.any(argo.all().map((connection) => connection.applications())), ledger.ping()]),
  ]);
  if (worker && !stopping.aborted) {
    isPolling = true;
    log.info(
      {
        version,
        listen: `${config.http.host}:${config.http.port}`,
        argo: argo
          .all()
          .map(({ name, transport }) => (name ? `${name}: ${transport}` : transport))
          .join(', '),
        temporalUi: config.temporalUiUrl,
      },
      'ready',
    );
    void repeat('start the publisher', PUBLISHER_CHECK_INTERVAL, stopping, log, () => ensurePublisher(temporal));
    await worker.run();
  }
  await Promise.all([api.close(), services.close()]);
}

/** Runs until SIGTERM or SIGINT. */
export async function runWorker({ embedded }: { embedded?: boolean }): Promise<void> {
  // On a large machine V8 lets the heap grow to four times its live data, so memory would stay high after a burst.
  setFlagsFromString('--heap-growing-percent=40');
  const { logLevel, dataDirectory, temporalUiUrl } = readConfig();
  const settings = temporalSettings();
  const log = createLog(logLevel);
  installTemporalRuntime(log);
  process.on('unhandledRejection', (error) => log.error({ error: messageOf(error) }, 'a background task failed'));
  const stop = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stop.abort());
  const shutdownTimedOut = once(stop.signal, 'abort').then(() => {
    log.info({}, 'shutting down');
    return sleep(SHUTDOWN_TIMEOUT);
  });

  const devServer = embedded ? await startEmbeddedTemporal(settings, dataDirectory) : undefined;
  try {
    const config = new ReloadingConfig({ ...process.env, TEMPORAL_UI_URL: temporalUiUrl ?? devServer?.uiUrl }, log);
    void repeat('read the configuration file', CONFIG_POLL_INTERVAL, stop.signal, log, async () => config.poll());
    const serving = serve(config, settings, stop.signal, log);
    await Promise.race([serving, shutdownTimedOut, ...(devServer ? [devServer.running] : [])]);
  } finally {
    await devServer?.stop();
  }
}
