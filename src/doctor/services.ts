// The doctor's checks of Temporal, the ledger, the notifications and the scheduler.
import { call, temporalClient, temporalSettings } from '../client/temporal-connection.js';
import type { Config } from '../config.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { connectKube } from '../kube/client.js';
import { checkScheduler } from '../kube/synthesis/prerequisites.js';
import { Store } from '../kube/synthesis/store.js';
import { locateFunction } from '../render/function.js';
import { buildLedger, buildNotifier } from '../worker/adapters.js';
import { hasSearchAttributes, HOW_TO_ADD_SEARCH_ATTRIBUTES } from '../worker/search-attributes.js';
import { check, silentLog } from './check.js';

export function checkTemporal(): Promise<Diagnosis> {
  return check('Temporal', async () => {
    const settings = temporalSettings();
    const { namespace, connection } = settings;
    const client = temporalClient(settings);
    const isSearchable = await hasSearchAttributes(client);
    const { pollers } = await call(client, () =>
      client.workflowService.describeTaskQueue({ namespace, taskQueue: { name: TASK_QUEUE } }),
    );
    const found = `${connection.address}, namespace ${namespace}; ${pollers.length} worker(s) seen in the last 5 minutes`;
    return isSearchable
      ? found
      : `${found}\nUnless the worker may do so when it starts, ${HOW_TO_ADD_SEARCH_ATTRIBUTES}.`;
  });
}

export function checkLedger(config: Config): Promise<Diagnosis> {
  async function probe(): Promise<string> {
    await buildLedger(config, silentLog).ping();
    return config.databaseUrl ? 'PostgreSQL' : `SQLite in ${config.dataDirectory}, which serves one worker`;
  }
  const advice = config.databaseUrl
    ? 'Check SLIPWAY_DATABASE_URL, and that its user may create tables.'
    : 'Set SLIPWAY_DATA_DIR to a folder that this user may write.';
  return check('ledger', probe, advice);
}

export function checkNotifications(config: Config): Promise<Diagnosis> {
  return check('webhooks', async () => {
    const notifier = buildNotifier(config, temporalSettings().namespace, silentLog);
    await notifier.check();
    return notifier.enabled ? 'the settings are well formed; nothing was sent' : 'none set';
  });
}

export function checkSynthesis({ functionsDirectory }: NonNullable<Config['synthesis']>): Promise<Diagnosis> {
  return check('scheduler', async () => {
    const synthesizers = await checkScheduler(new Store(connectKube()));
    for (const { spec } of synthesizers)
      if (spec.function) await locateFunction(spec.function.name, functionsDirectory);
    return `may schedule the Compositions of ${synthesizers.length} Synthesizer(s)`;
  });
}
