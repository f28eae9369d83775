// `slipway doctor`: tries each thing that a worker with these settings depends on. It writes nothing to git or Argo CD.
import { findApp } from './argo/find-app.js';
import type { ArgoCd } from './argo/types.js';
import { call, temporalClient, temporalSettings } from './client/temporal-connection.js';
import { type Config, readConfig } from './config.js';
import { appId, qualify } from './domain/common/app-id.js';
import type { Application } from './domain/common/application.js';
import type { Diagnosis } from './domain/common/diagnosis.js';
import { messageOf } from './domain/common/errors.js';
import { repositoryKey, type Target, withoutCredentials } from './domain/common/files.js';
import { TASK_QUEUE } from './domain/common/temporal-names.js';
import { checkApp } from './domain/common/validation.js';
import { settingsOf } from './domain/rollout/annotations.js';
import type { Repositories } from './git/types.js';
import { connectKube } from './kube/client.js';
import { checkScheduler } from './kube/synthesis/checkup.js';
import { Store } from './kube/synthesis/store.js';
import { allWriteTargets } from './manifests/index.js';
import { locateFunction } from './render/function.js';
import { argoOf, lazyKube, ledgerOf, notifierOf, repositoriesOf } from './worker/adapters.js';
import { createLog } from './worker/log.js';
import { hasSearchAttributes, HOW_TO_ADD_SEARCH_ATTRIBUTES } from './worker/search-attributes.js';
import { checkUsable, ImagePlanner } from './writeback/image-planner.js';

const log = createLog('silent');
const MAX_REPOSITORIES = 20;

/** `remedy` is for a failure in a server's own words, which name none of slipway's settings. */
async function check(name: string, look: () => Promise<string>, remedy?: string): Promise<Diagnosis> {
  try {
    return { name, ok: true, detail: await look() };
  } catch (error) {
    return { name, ok: false, detail: [messageOf(error), remedy].filter(Boolean).join('\n') };
  }
}

function ledgerRemedy({ databaseUrl }: Config): string {
  return databaseUrl
    ? 'Check SLIPWAY_DATABASE_URL, and that its user may create tables.'
    : 'Set SLIPWAY_DATA_DIR to a folder that this user may write.';
}

function argoRemedy({ argo }: Config): string {
  return argo.api
    ? 'Check ARGO_URL, and that ARGO_TOKEN is a current token of an Argo CD account.'
    : 'Check that KUBECONFIG, or the service account, reaches the cluster that Argo CD runs in.';
}

async function lookAtTemporal(): Promise<string> {
  const settings = temporalSettings();
  const client = temporalClient(settings);
  const searchable = await hasSearchAttributes(client);
  const { pollers } = await call(client, () =>
    client.workflowService.describeTaskQueue({ namespace: settings.namespace, taskQueue: { name: TASK_QUEUE } }),
  );
  return [
    `${settings.connection.address}, namespace ${settings.namespace}; ${pollers.length} worker(s) seen in the last 5 minutes`,
    ...(searchable ? [] : [`Unless the worker may do so when it starts, ${HOW_TO_ADD_SEARCH_ATTRIBUTES}.`]),
  ].join('\n');
}

async function lookAtLedger(config: Config): Promise<string> {
  await ledgerOf(config, log).ping();
  return config.databaseUrl ? 'PostgreSQL' : `SQLite in ${config.dataDirectory}, which serves one worker`;
}

async function lookAtNotifications(config: Config): Promise<string> {
  const notifier = notifierOf(config, temporalSettings().namespace, log);
  await notifier.check();
  return notifier.enabled ? 'the settings are well formed; nothing was sent' : 'none set';
}

async function lookAtScheduler({ functionsDirectory }: NonNullable<Config['synthesis']>): Promise<string> {
  const synthesizers = await checkScheduler(new Store(connectKube()));
  for (const { spec } of synthesizers) if (spec.function) await locateFunction(spec.function.name, functionsDirectory);
  return `may schedule the Compositions of ${synthesizers.length} Synthesizer(s)`;
}

async function lookAtPermissions(argo: ArgoCd, app?: string): Promise<string> {
  const missing = await argo.missingPermissions(app);
  if (missing.length > 0) throw new Error(missing.join('\n'));
  return 'slipway may read, refresh and sync';
}

async function lookAtApp(config: Config, argo: ArgoCd, repositories: Repositories, app: Application): Promise<string> {
  if (!settingsOf(app).managed)
    return `${appId(app)} can only be watched: for slipway to write it, add the annotation slipway/managed: "true"`;
  checkUsable(allWriteTargets(app), repositories);
  const planner = await ImagePlanner.of(
    { ...config.rollouts, argo, repositories, argoNamespace: config.argo.namespace },
    appId(app),
  );
  const images = await planner.current();
  return images.length > 0
    ? `${appId(app)} sets ${images.join(', ')}`
    : `${appId(app)} sets no image that slipway can find: name the place with slipway/write-to`;
}

/** One target per repository that the managed ones among `apps` could be written to. */
function targetsOf(apps: Application[]): Target[] {
  const targets = apps.flatMap((app) => {
    try {
      return settingsOf(app).managed ? allWriteTargets(app) : [];
    } catch {
      return [];
    }
  });
  return [...new Map(targets.map((target) => [repositoryKey(target.repoURL), target])).values()];
}

function checkGit(repositories: Repositories, apps: Application[]): Promise<Diagnosis>[] {
  const targets = targetsOf(apps);
  if (targets.length === 0)
    return [check('git', () => Promise.resolve('no managed Application, so no repository to try'))];
  // Other teams' repositories may be left out on purpose, but not all of them.
  const allowed = targets.filter(({ repoURL }) => repositories.allows(repoURL));
  return (allowed.length > 0 ? allowed : targets).slice(0, MAX_REPOSITORIES).map((target) =>
    check('git', async () => {
      await repositories.checkPush(target);
      return `may push to ${withoutCredentials(target.repoURL)}`;
    }),
  );
}

async function checkDelivery(config: Config, name?: string): Promise<Diagnosis[]> {
  let argo: ArgoCd | undefined;
  let apps: Application[] = [];
  const reached = await check(
    'Argo CD',
    async () => {
      argo = argoOf(config, lazyKube(), log);
      argo.start();
      // The first list of a large installation may take longer than one call waits.
      apps = await argo.applications().catch(argo.applications.bind(argo));
      return `${apps.length} Application(s), through ${config.argo.api?.url ?? 'Kubernetes'}`;
    },
    argoRemedy(config),
  );
  if (!argo) return [reached];
  const [seen, repositories] = [argo, repositoriesOf(config, log)];
  const id = name && qualify(name, config.argo.namespace);
  const permissions = check('permissions', () => lookAtPermissions(seen, id));
  if (!reached.ok) return [reached, await permissions];
  const ofApp = id ? [check('app', async () => lookAtApp(config, seen, repositories, await findApp(seen, id)))] : [];
  const concerned = apps.filter((app) => !id || appId(app) === id);
  const checks = await Promise.all([permissions, ...checkGit(repositories, concerned), ...ofApp]);
  await repositories.close();
  return [reached, ...checks];
}

export async function examine(app?: string): Promise<Diagnosis[]> {
  if (app !== undefined) checkApp(app);
  let config: Config;
  try {
    config = readConfig();
  } catch (error) {
    return [{ name: 'settings', ok: false, detail: messageOf(error) }];
  }
  const { synthesis } = config;
  const checks = await Promise.all([
    check('Temporal', lookAtTemporal),
    check('ledger', () => lookAtLedger(config), ledgerRemedy(config)),
    check('webhooks', () => lookAtNotifications(config)),
    checkDelivery(config, app),
    synthesis ? check('scheduler', () => lookAtScheduler(synthesis)) : [],
  ]);
  return checks.flat();
}
