// Which stages a service has, and which stage an app belongs to.
import { type ArgoNamespaces, matchesWildcards, qualify } from '../common/app-id.js';

export const MAX_STAGES = 20;
export const MAX_APPS_PER_STAGE = 20;

export interface ApprovalRule {
  /** How many different people must approve. */
  count: number;
  /** Milliseconds. */
  timeout: number;
  allowAuthor: boolean;
}

export interface Stage {
  name: string;
  /** In the configuration, with `${service}` and `${stage}`. From `pipelineFor`, qualified ids. */
  apps: string[];
  /** Like `15m`, as is `soak`. Absent leaves it to the app and the worker. */
  timeout?: string;
  soak?: string;
  checks: string[];
  approval?: ApprovalRule;
  rollback: boolean;
  production: boolean;
}

export interface Pipeline {
  name: string;
  /** Names, or patterns with `*`. */
  services: string[];
  pin: boolean;
  stages: Stage[];
}

/** The part of the worker's settings that these functions read. */
export interface PipelineSettings {
  pipelines: Pipeline[];
  argoNamespaces: ArgoNamespaces;
}

export interface StageOfApp {
  /** Absent if the stage names the app outright, and its pipeline has several services. */
  service?: string;
  pipeline: string;
  stage: Stage;
}

const SERVICE = /^[a-z0-9][a-z0-9.-]{0,62}$/;

export const isService = (text: unknown): text is string => typeof text === 'string' && SERVICE.test(text);

export function substitute(template: string, service: string, stage: string): string {
  return template.replaceAll('${service}', () => service).replaceAll('${stage}', () => stage);
}

/** `service` may itself be a pattern, and then matches if all that it stands for do. */
function firstMatching(pipelines: Pipeline[], service: string): Pipeline | undefined {
  return pipelines.find(({ services }) => services.some((pattern) => matchesWildcards(pattern, service)));
}

/** The first pipeline that matches, with the qualified ids of this service's apps. */
export function pipelineFor({ pipelines, argoNamespaces }: PipelineSettings, service: string): Pipeline | undefined {
  const pipeline = firstMatching(pipelines, service);
  const appsOf = ({ name, apps }: Stage): string[] =>
    apps.map((template) => qualify(substitute(template, service, name), argoNamespaces));
  return pipeline && { ...pipeline, stages: pipeline.stages.map((stage) => ({ ...stage, apps: appsOf(stage) })) };
}

/** Stands for the service while a template is qualified. */
const ANY_SERVICE = '0any0service0';

/** The text that `app` has in place of each `ANY_SERVICE` of `id`; empty if `id` has none. Undefined if they differ otherwise. */
function serviceIn(app: string, id: string): string | undefined {
  const [prefix = '', ...rest] = id.split(ANY_SERVICE);
  if (rest.length === 0) return id === app ? '' : undefined;
  const length = (app.length - prefix.length - rest.join('').length) / rest.length;
  const service = app.slice(prefix.length, prefix.length + length);
  return isService(service) && [prefix, ...rest].join(service) === app ? service : undefined;
}

interface Match extends StageOfApp {
  /** How much of the app's id `${service}` stands for. */
  openLength: number;
}

function matchesIn(settings: PipelineSettings, pipeline: Pipeline, stage: Stage, app: string): Match[] {
  const takesPipeline = (service: string): boolean => firstMatching(settings.pipelines, service) === pipeline;
  return stage.apps.flatMap((template) => {
    const found = serviceIn(app, qualify(substitute(template, ANY_SERVICE, stage.name), settings.argoNamespaces));
    if (found === undefined) return [];
    const [service, ...more] = (found ? [found] : pipeline.services).filter(takesPipeline);
    if (service === undefined) return [];
    const isOnlyService = more.length === 0 && isService(service);
    return { ...(isOnlyService && { service }), pipeline: pipeline.name, stage, openLength: found.length };
  });
}

/**
 * The stage that releases `app`, a qualified id. If several could, the one that spells out most of the id does:
 * `shop-pre-prod` belongs to `${service}-pre-prod`, and not to `${service}-prod`. Of equals, the one with most approvals does.
 */
export function stageOfApp(settings: PipelineSettings, app: string): StageOfApp | undefined {
  const approvalsOf = ({ stage }: Match): number => stage.approval?.count ?? 0;
  const [best] = settings.pipelines
    .flatMap((pipeline) => pipeline.stages.flatMap((stage) => matchesIn(settings, pipeline, stage, app)))
    .sort((one, other) => one.openLength - other.openLength || approvalsOf(other) - approvalsOf(one));
  if (!best) return undefined;
  const { openLength, ...found } = best;
  return found;
}
