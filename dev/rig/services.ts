// Creates services for releases: an app for each stage, and the configuration file with their pipelines.
import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { appFiles, type AppOptions, createApp, imageOf, untilHealthy } from './apps.js';
import { scratchDir } from './lifetime.js';
import { pushFiles } from './repos.js';
import type { Rig } from './rig.js';

export const STAGES = ['dev', 'staging', 'prod'];

/** A stage whose one app is `<service>-<stage>`. */
export const stageNamed = (name: string, more: object = {}): object => ({
  name,
  apps: ['${service}-${stage}'],
  ...more,
});

/** `STAGES`, each with `more`. The last needs one approval. */
export const stagesWithApproval = (more: object = {}): object[] =>
  STAGES.map((name) =>
    stageNamed(name, name === 'prod' ? { ...more, approval: { count: 1 }, production: true } : more),
  );

/** Returns the worker's setting for a configuration file with these pipelines, and any `more` sections. */
export function pipelinesSetting(pipelines: object[], more: object = {}): { SLIPWAY_CONFIG: string } {
  const path = `${scratchDir('config')}/slipway.yaml`;
  writeFileSync(path, stringify({ pipelines, ...more }, { aliasDuplicateObjects: false }));
  return { SLIPWAY_CONFIG: path };
}

/** Healthy, managed Applications `<service>-<stage>` in the repository `service`, all at tag v1 of `imageOf(service)`. */
export async function sampleService(
  rig: Rig,
  service: string,
  stages = STAGES,
  options: AppOptions = {},
): Promise<string[]> {
  const apps = stages.map((stage) => `${service}-${stage}`);
  const files = apps.flatMap((app) =>
    Object.entries(appFiles(app, 'plain')).map(([path, text]) => [path, text.replace(imageOf(app), imageOf(service))]),
  );
  pushFiles(rig, service, Object.fromEntries(files));
  for (const app of apps) await createApp(rig, app, { ...options, repo: service });
  for (const app of apps) await untilHealthy(rig, app, { seconds: 240 });
  return apps;
}
