// `slipway worker`: reads the settings, builds the adapters, wires them up, and shuts down cleanly.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import type { Client } from '@temporalio/client';
import { call, temporalClient, type TemporalSettings, temporalSettings } from './client/temporal-connection.js';
import { type Config, readConfig } from './config.js';
import { SECOND } from './domain/common/duration.js';
import { messageOf } from './domain/common/errors.js';
import type { Log } from './domain/common/log.js';
import { TASK_QUEUE } from './domain/common/temporal-names.js';
import { version } from './version.js';
import { createActivities } from './worker/activities.js';
import { serveApi } from './worker/api.js';
import { startEmbeddedTemporal } from './worker/embedded.js';
import { createLog, installTemporalRuntime } from './worker/log.js';
import { persist, repeat } from './worker/repeat.js';
import { HOW_TO_ADD_SEARCH_ATTRIBUTES, registerSearchAttributes } from './worker/search-attributes.js';
import { startServices } from './worker/services.js';
import { createTemporalWorker } from './worker/temporal-worker.js';

/** What has not been handed over by then is taken over by another worker, as after a crash. */
const SHUTDOWN_TIME = 8 * SECOND;

/** Starts the singleton unless it runs, so that it comes back if it is terminated. */
async function ensurePublisher(temporal: Client): Promise<void> {
  const options = {
    taskQueue: TASK_QUEUE,
    workflowId: 'slipway-publisher',
    workflowIdConflictPolicy: 'USE_EXISTING',
  } as const;
  await call(temporal, () => temporal.workflow.start('publisher', options));
}

async function serve(config: Config, settings: TemporalSettings, stopping: AbortSignal, log: Log): Promise<void> {
  const temporal = temporalClient(settings);
  const services = startServices(config, temporal, log);
  const { argo, ledger } = services;
  await services.notifier.check();
  let polling = false;
  async function notReady(): Promise<string | undefined> {
    if (stopping.aborted) return 'shutting down';
    if (!polling) return 'not connected to Temporal yet';
    return ledger.ping().then(
      () => undefined,
      () => 'state backend unreachable',
    );
  }
  const api = await serveApi(config, services, notReady);

  const [worker] = await Promise.all([
    persist('connect to Temporal', stopping, log, async () => {
      const searchable = await registerSearchAttributes(temporal);
      if (!searchable) log.warn({}, HOW_TO_ADD_SEARCH_ATTRIBUTES);
      return createTemporalWorker(
        settings,
        createActivities(config, services, api.activities, searchable),
        stopping,
        log,
      );
    }),
    // Warm before the first rollout; an outage of either is for the rollouts to report.
    Promise.allSettled([argo.applications(), ledger.ping()]),
  ]);
  if (worker && !stopping.aborted) {
    polling = true;
    log.info(
      {
        version,
        listen: `${config.http.host}:${config.http.port}`,
        argo: argo.transport,
        temporalUi: config.temporalUiUrl,
      },
      'ready',
    );
    void repeat('start the publisher', 3 * SECOND, stopping, log, () => ensurePublisher(temporal));
    await worker.run();
  }
  await Promise.all([api.close(), services.close()]);
}

/** Runs until SIGTERM or SIGINT. */
export async function runWorker({ embedded }: { embedded?: boolean }): Promise<void> {
  // On a large machine V8 lets a heap grow to four times its live data before it collects, which a burst then leaves behind.
  setFlagsFromString('--heap-growing-percent=40');
  const [config, settings] = [readConfig(), temporalSettings()];
  const log = createLog(config.logLevel);
  installTemporalRuntime(log);
  process.on('unhandledRejection', (error) => log.error({ error: messageOf(error) }, 'a background task failed'));
  const stop = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stop.abort());
  const overdue = once(stop.signal, 'abort').then(() => {
    log.info({}, 'shutting down');
    return sleep(SHUTDOWN_TIME);
  });

  const devServer = embedded ? await startEmbeddedTemporal(settings, config.dataDirectory) : undefined;
  try {
    const serving = serve(
      { ...config, temporalUiUrl: config.temporalUiUrl ?? devServer?.uiUrl },
      settings,
      stop.signal,
      log,
    );
    await Promise.race([serving, overdue, ...(devServer ? [devServer.running] : [])]);
  } finally {
    await devServer?.stop();
  }
}
