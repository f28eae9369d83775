// The `pipelines` section: the stages that each service's releases go through.
import { z } from 'zod';
import { isApp, matchesWildcards, parseAppId } from '../../domain/common/app-id.js';
import { parseDuration } from '../../domain/common/duration.js';
import { MAX_APPS_PER_STAGE, MAX_STAGES, type Pipeline, substitute } from '../../domain/release/pipeline.js';
import { MAX_CHECKS } from '../../domain/rollout/request.js';
import { durationText, forEachRepeat, type Path, refuse, WHEN_VALID } from '../fields.js';

const MAX_PIPELINES = 200;
const MAX_SERVICES = 1000;
const MAX_APPROVALS = 10;
const DEFAULT_APPROVAL_TIMEOUT = '7d';

const name = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,39}$/, 'must be 1 to 40 letters, digits, ".", "_" or "-", the first a letter or digit.');

const approval = z.strictObject({
  count: z.int().min(1).max(MAX_APPROVALS).default(1).describe('How many different people must approve.'),
  timeout: durationText(1)
    .transform((text) => parseDuration(text) ?? z.NEVER)
    .prefault(DEFAULT_APPROVAL_TIMEOUT)
    .describe('A release that lacks its approvals after this time is cancelled.'),
  allowAuthor: z.boolean().default(false).describe("Whether the release's author may approve it."),
});

const stage = z.strictObject({
  name,
  apps: z
    .array(z.string())
    .min(1)
    .max(MAX_APPS_PER_STAGE)
    .describe('They go at once. Each may use ${service} and ${stage}.'),
  timeout: durationText(1).optional().describe('For the rollout of each app.'),
  soak: durationText(0).optional().describe('How long the new version must stay healthy.'),
  checks: z.array(z.string()).max(MAX_CHECKS).default([]).describe('Names from the checks section.'),
  approval: approval.optional().describe('Who must agree before a release enters. It also refuses a plain deploy.'),
  rollback: z.boolean().default(true).describe('Whether all its apps go back if one fails.'),
  production: z.boolean().default(false).describe('Marks a stage that serves users.'),
});

const pipelineFields = z.strictObject({
  name,
  services: z
    .array(z.string().regex(/^[a-z0-9.*-]{1,63}$/, 'must be a name in lower case, or a pattern such as "shop-*".'))
    .min(1)
    .max(MAX_SERVICES)
    .describe('Names or patterns. A service takes the first pipeline that matches.'),
  pin: z.boolean().default(false).describe('Write tag@digest, with one digest in every stage.'),
  stages: z.array(stage).min(1).max(MAX_STAGES),
});

/** Every app of a pipeline, as a service called `service` would have it. */
function sampleApps({ stages }: Pipeline): { app: string; template: string; path: Path }[] {
  return stages.flatMap(({ name, apps }, stageIndex) =>
    apps.map((template, index) => ({
      app: substitute(template, 'service', name),
      template,
      path: ['stages', stageIndex, 'apps', index],
    })),
  );
}

function refuseBadStages(pipeline: Pipeline, context: z.RefinementCtx): void {
  forEachRepeat(
    pipeline.stages.map((one) => one.name),
    (index, first) =>
      refuse(context, ['stages', index, 'name'], `is the same as that of stages[${first}]: rename one of the two.`),
  );
  const seen = new Set<string>();
  for (const { app, template, path } of sampleApps(pipeline)) {
    if (app.includes('$')) refuse(context, path, 'may use only ${service} and ${stage}.');
    else if (/\$\{service\}.*:/.test(template)) refuse(context, path, 'must not use ${service} to name its Argo CD.');
    else if (!isApp(app)) refuse(context, path, 'must be an app in lower case: name, namespace/name or argo:name.');
    else if (seen.has(app)) refuse(context, path, 'is in this pipeline already: an app belongs to one stage.');
    seen.add(app);
  }
}

/** A pipeline that no service can take would silently leave its approvals out. */
function refuseBadPipelines(pipelines: Pipeline[], context: z.RefinementCtx): void {
  forEachRepeat(
    pipelines.map((one) => one.name),
    (index, first) =>
      refuse(context, [index, 'name'], `is the same as that of pipelines[${first}]: rename one of the two.`),
  );
  for (const [index, { services }] of pipelines.entries()) {
    const earlier = pipelines.slice(0, index).flatMap((pipeline) => pipeline.services);
    if (services.every((service) => earlier.some((pattern) => matchesWildcards(pattern, service))))
      refuse(
        context,
        [index, 'services'],
        'all take an earlier pipeline, since the first match wins: move this one up.',
      );
  }
}

export const pipelinesSection = z
  .array(pipelineFields.superRefine(refuseBadStages, WHEN_VALID))
  .max(MAX_PIPELINES)
  .superRefine(refuseBadPipelines, WHEN_VALID)
  .default([])
  .describe("The stages that each service's releases go through.");

interface Sections {
  argo: { name: string }[];
  checks: { name: string }[];
  pipelines: Pipeline[];
}

/** For the whole file: a stage may name only the checks and Argo CDs that the file has. */
export function refuseUnknownNames(file: Sections, context: z.RefinementCtx): void {
  function refuseUnlessIn(section: 'argo' | 'checks', wanted: string, path: Path): void {
    const known = file[section].map((entry) => entry.name);
    if (known.includes(wanted)) return;
    const what = /^[\w.-]{1,63}$/.test(wanted) ? wanted : 'something';
    const advice = known.length > 0 ? `add it there, or use one of ${known.join(', ')}` : 'add it there';
    refuse(context, path, `names ${what}, which the ${section} section does not have: ${advice}.`);
  }
  for (const [index, pipeline] of file.pipelines.entries()) {
    for (const { app, path } of sampleApps(pipeline)) {
      const { argo } = parseAppId(app);
      if (argo) refuseUnlessIn('argo', argo, ['pipelines', index, ...path]);
    }
    for (const [stageIndex, { checks }] of pipeline.stages.entries()) {
      for (const [position, check] of checks.entries())
        refuseUnlessIn('checks', check, ['pipelines', index, 'stages', stageIndex, 'checks', position]);
    }
  }
}
