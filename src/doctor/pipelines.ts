// The doctor's check that the apps of each pipeline's stages exist. It can tell only for services that are named outright.
import type { ArgoCd } from '../argo/types.js';
import type { Config } from '../config.js';
import { appId } from '../domain/common/app-id.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { isService, pipelineFor } from '../domain/release/pipeline.js';
import { buildArgo, lazyKube } from '../worker/adapters.js';
import { check, silentLog } from './check.js';

interface StageApp {
  app: string;
  /** Its pipeline, service and stage. */
  place: string;
}

function stageAppsOf(config: Config): StageApp[] {
  const services = new Set(config.pipelines.flatMap((pipeline) => pipeline.services).filter(isService));
  return [...services].flatMap((service) => {
    const { name, stages = [] } = pipelineFor(config, service) ?? {};
    return stages.flatMap((stage) =>
      stage.apps.map((app) => ({ app, place: `stage ${stage.name} of ${service}, in the pipeline ${name}` })),
    );
  });
}

/** Undefined if the Argo CD is unavailable, which its own check reports. */
async function idsIn(connection: ArgoCd): Promise<Set<string> | undefined> {
  connection.start();
  // The first list of a large installation may take longer than one call waits.
  const apps = await connection
    .applications()
    .catch(() => connection.applications())
    .catch(() => undefined);
  return apps && new Set(apps.map(appId));
}

async function describeStageApps(config: Config, stageApps: StageApp[]): Promise<string> {
  const argo = buildArgo(config, lazyKube(), silentLog);
  const connections = [...new Set(stageApps.map(({ app }) => argo.for(app)))];
  const ids = new Map(await Promise.all(connections.map(async (each) => [each, await idsIn(each)] as const)));
  const found = stageApps.map((stageApp) => ({
    ...stageApp,
    exists: ids.get(argo.for(stageApp.app))?.has(stageApp.app),
  }));
  await argo.stop();

  const missing = found
    .filter(({ exists }) => exists === false)
    .map(({ app, place }) => `${app} does not exist (${place})`);
  if (missing.length > 0)
    throw new Error([...missing, "Create each Application, or correct the stage's apps."].join('\n'));
  const unknown = found.filter(({ exists }) => exists === undefined).length;
  const rest = unknown > 0 ? `; ${unknown} more are in an Argo CD that did not answer` : '';
  return `${found.length - unknown} app(s) of their stages exist${rest}`;
}

export async function checkPipelines(config: Config): Promise<Diagnosis[]> {
  if (config.pipelines.length === 0) return [];
  const stageApps = stageAppsOf(config);
  const onlyPatterns =
    'they name their services by patterns: "slipway release SERVICE --dry-run" tries the apps of one';
  return [
    await check('pipelines', async () => (stageApps.length > 0 ? describeStageApps(config, stageApps) : onlyPatterns)),
  ];
}
