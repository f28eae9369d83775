// The doctor's checks of what a rollout goes through: Argo CD, git, and the files of one app.
import type { Connections } from '../argo/connections.js';
import { demandKnownArgo, findApp } from '../argo/find-app.js';
import type { ArgoCd, ArgoConnections } from '../argo/types.js';
import type { Config } from '../config.js';
import { appId, parseAppId, qualify } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { messageOf } from '../domain/common/errors.js';
import { settingsOf } from '../domain/rollout/annotations.js';
import { createAppTokens } from '../forge/app-tokens.js';
import { createCredentials } from '../git/credentials.js';
import type { Repositories } from '../git/types.js';
import { allWriteTargets } from '../manifests/index.js';
import { buildArgo, buildRepositories, lazyKube } from '../worker/adapters.js';
import { checkUsable, ImagePlanner } from '../writeback/image-planner.js';
import { checkArgoVersion } from './argo-version.js';
import { check, silentLog } from './check.js';
import { checkGit } from './git.js';
import { checkRenderers } from './renderers.js';

interface Examined {
  diagnoses: Diagnosis[];
  /** Absent if the Argo CD is unavailable. */
  apps?: Application[];
}

/** Checks every Argo CD at once. With `name`, only that app's Argo CD, permissions and repositories. */
export async function checkDelivery(config: Config, name?: string): Promise<Diagnosis[]> {
  const id = name && qualify(name, config.argoNamespaces);
  let argo: Connections;
  try {
    argo = buildArgo(config, lazyKube(), silentLog);
  } catch (error) {
    return [{ name: 'Argo CD', ok: false, detail: `${messageOf(error)}\n${routeOf(config, undefined).advice}` }];
  }
  try {
    const argoName = id && parseAppId(id).argo;
    if (argoName) demandKnownArgo(argo, argoName);
  } catch (error) {
    return [{ name: 'app', ok: false, detail: messageOf(error) }];
  }

  const connections = id ? [argo.for(id)] : argo.all();
  const examined = await Promise.all(connections.map((connection) => examine(connection, config, id)));
  const lists = examined.flatMap(({ apps }) => (apps ? [apps] : []));
  const ofApps = lists.length > 0 ? await checkApps(lists.flat(), config, argo, id) : [];
  await argo.stop();
  return [...examined.flatMap(({ diagnoses }) => diagnoses), ...ofApps];
}

async function examine(connection: ArgoCd, config: Config, id?: string): Promise<Examined> {
  const { through, advice } = routeOf(config, connection.name);
  let apps: Application[] | undefined;
  async function probe(): Promise<string> {
    apps = await listApplications(connection);
    return `${apps.length} Application(s), through ${through}`;
  }
  const diagnoses = await Promise.all([
    check('Argo CD', probe, advice),
    checkPermissions(connection, id),
    checkArgoVersion(connection),
  ]);
  const suffix = connection.name ? ` (${connection.name})` : '';
  return { apps, diagnoses: diagnoses.map((diagnosis) => ({ ...diagnosis, name: diagnosis.name + suffix })) };
}

/** How an Argo CD is reached, and which settings to look at if it is not. */
function routeOf({ argo, otherArgos }: Config, name: string | undefined): { through: string; advice: string } {
  const access = otherArgos.find((other) => other.name === name)?.access;
  const entry = `the entry ${name} of the configuration file's "argo" section`;
  if (access?.kind === 'api')
    return {
      through: access.url,
      advice: `Check the url of ${entry}, and that its token is a current one of an Argo CD account.`,
    };
  if (access)
    return {
      through: 'Kubernetes',
      advice: `Check that the kubeconfig of ${entry} reaches the cluster that this Argo CD runs in.`,
    };
  if (argo.api)
    return {
      through: argo.api.url,
      advice: 'Check ARGO_URL, and that ARGO_TOKEN is a current token of an Argo CD account.',
    };
  return {
    through: 'Kubernetes',
    advice: 'Check that KUBECONFIG, or the service account, reaches the cluster that Argo CD runs in.',
  };
}

async function checkApps(
  apps: Application[],
  config: Config,
  argo: ArgoConnections,
  id?: string,
): Promise<Diagnosis[]> {
  const credentials = createCredentials(() => config.repositories, createAppTokens());
  const repositories = buildRepositories(config, credentials, silentLog);
  const chosenApps = apps.filter((app) => !id || appId(app) === id);
  const diagnoses = await Promise.all([
    checkGit(chosenApps, repositories, credentials),
    checkRenderers(),
    id ? check('app', () => describeApp(id, config, argo, repositories)) : [],
  ]);
  await repositories.close();
  return diagnoses.flat();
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

async function describeApp(
  id: string,
  config: Config,
  argo: ArgoConnections,
  repositories: Repositories,
): Promise<string> {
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
