// The doctor's checks of what a rollout goes through: Argo CD, git, and the files of one app.
import { findApp } from '../argo/find-app.js';
import type { ArgoCd } from '../argo/types.js';
import type { Config } from '../config.js';
import { appId, qualify } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { settingsOf } from '../domain/rollout/annotations.js';
import { createCredentials } from '../git/credentials.js';
import type { Repositories } from '../git/types.js';
import { allWriteTargets } from '../manifests/index.js';
import { buildArgo, buildRepositories, lazyKube } from '../worker/adapters.js';
import { checkUsable, ImagePlanner } from '../writeback/image-planner.js';
import { check, silentLog } from './check.js';
import { checkGit } from './git.js';
import { checkRenderers } from './renderers.js';

type Argo = ReturnType<typeof buildArgo>;

/** With `name`, the permissions and the repositories are those of that app. */
export async function checkDelivery(config: Config, name?: string): Promise<Diagnosis[]> {
  const id = name && qualify(name, config.argoNamespaces);
  const { reachability, argo, apps } = await connectToArgo(config);
  if (!argo) return [reachability];
  const connections = id ? [argo.for(id)] : argo.all();
  const permissions = Promise.all(connections.map((connection) => checkPermissions(connection, id)));
  if (!reachability.ok) return [reachability, ...(await permissions)];

  const credentials = createCredentials(() => config.repositories);
  const repositories = buildRepositories(config, credentials, silentLog);
  const chosenApps = apps.filter((app) => !id || appId(app) === id);
  const diagnoses = await Promise.all([
    permissions,
    checkGit(chosenApps, repositories, credentials),
    checkRenderers(),
    id ? check('app', () => describeApp(id, config, argo, repositories)) : [],
  ]);
  await repositories.close();
  return [reachability, ...diagnoses.flat()];
}

/** `argo` is absent if its settings, such as the kubeconfig, cannot be loaded. */
async function connectToArgo(config: Config): Promise<{ reachability: Diagnosis; argo?: Argo; apps: Application[] }> {
  let argo: Argo | undefined;
  let apps: Application[] = [];
  async function probe(): Promise<string> {
    argo = buildArgo(config, lazyKube(), silentLog);
    apps = (await Promise.all(argo.all().map(listApplications))).flat();
    return `${apps.length} Application(s), through ${config.argo.api?.url ?? 'Kubernetes'}`;
  }
  const advice = config.argo.api
    ? 'Check ARGO_URL, and that ARGO_TOKEN is a current token of an Argo CD account.'
    : 'Check that KUBECONFIG, or the service account, reaches the cluster that Argo CD runs in.';
  const reachability = await check('Argo CD', probe, advice);
  return { reachability, argo, apps };
}

function listApplications(connection: ArgoCd): Promise<Application[]> {
  connection.start();
  // The first list of a large installation may take longer than one call waits.
  return connection.applications().catch(() => connection.applications());
}

function checkPermissions(connection: ArgoCd, app?: string): Promise<Diagnosis> {
  return check('permissions', async () => {
    const missing = await connection.missingPermissions(app);
    if (missing.length > 0) throw new Error(missing.join('\n'));
    return 'slipway may read, refresh and sync';
  });
}

async function describeApp(id: string, config: Config, argo: Argo, repositories: Repositories): Promise<string> {
  const app = await findApp(argo.for(id), id);
  if (!settingsOf(app).managed)
    return `${id} can only be watched: for slipway to write it, add the annotation slipway/managed: "true"`;
  checkUsable(allWriteTargets(app), repositories);
  const planner = await ImagePlanner.of(
    { ...config.rollouts, argo, repositories, argoNamespaces: config.argoNamespaces },
    id,
  );
  const images = await planner.current();
  return images.length > 0
    ? `${id} sets ${images.join(', ')}`
    : `${id} sets no image that slipway can find: name the place with slipway/write-to`;
}
