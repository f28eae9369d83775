// The entry points that parse YAML. Each moves to a thread if there is much of it.
import type { Application } from '../domain/common/application.js';
import { offload, offloadedFunction } from '../threads/offload.js';
import * as check from './check/plan.js';
import { unifiedDiff } from './diff.js';
import * as places from './find-places.js';
import * as generated from './generated.js';
import * as compare from './render/compare.js';
import * as sources from './render/sources.js';
import type { OtherApps } from './sharing.js';
import { editedSources } from './source.js';

type Context = places.AppContext & Partial<OtherApps>;

/** A context for a thread. Its methods are asynchronous there, so the answers of the others travel as data. */
interface PortableContext extends Omit<Context, 'argoNamespaces' | 'commitOf' | 'onSlow'> {
  namespaceByArgo?: Map<string | undefined, string>;
  /** For each of the app's `editedSources`. */
  commits: (string | undefined)[];
}

const TASKS = {
  planCheckedImages: check.planCheckedImages,
  imagesRenderedOrSetBy: check.imagesRenderedOrSetBy,
  imagesSetBy: places.imagesSetBy,
  locateGenerated: generated.locateGenerated,
  prepareSources: sources.prepareSources,
};
type Tasks = typeof TASKS;

/** Without what changes at each sync, and would make a remembered result useless. */
function withoutState({ argo, metadata, spec }: Application): Application {
  const { name, namespace, labels, annotations, ownerReferences } = metadata;
  return { argo, metadata: { name, namespace, labels, annotations, ownerReferences }, spec };
}

function portable({ argoNamespaces, commitOf, onSlow, ...context }: Context): PortableContext {
  const { app, others } = context;
  const argos = new Set([app, ...(others ?? [])].map(({ argo }) => argo));
  const { summary, resources, sourceType, sourceTypes } = app.status ?? {};
  const kinds = resources?.map(({ group, version, kind }) => ({ group, version, kind }));
  return {
    ...context,
    app: { ...withoutState(app), status: { summary, resources: kinds, sourceType, sourceTypes } } as Application,
    others: others?.map(withoutState),
    namespaceByArgo: argoNamespaces && new Map([...argos].map((argo) => [argo, argoNamespaces(argo)])),
    commits: editedSources(app).map((source) => commitOf?.(source)),
  };
}

/** Runs in the thread. */
export function runTask(name: keyof Tasks, given: PortableContext, ...args: unknown[]): Promise<unknown> {
  const { namespaceByArgo, commits, ...rest } = given;
  const context: Context = {
    ...rest,
    argoNamespaces: namespaceByArgo && ((argo) => namespaceByArgo.get(argo) ?? rest.argoNamespace),
    commitOf: (source) => commits[editedSources(rest.app).indexOf(source)],
  };
  return (TASKS[name] as (...all: unknown[]) => Promise<unknown>)(context, ...args);
}

/** A job that did not render may have met a busy machine, or a missing program. */
function isLastingRendering(rendering: unknown, [source]: unknown[]): boolean {
  return (source as sources.PreparedSource).kind !== 'job' || (rendering as sources.Rendering).kind !== 'unrenderable';
}

function offloaded<Name extends keyof Tasks>(name: Name): Tasks[Name] {
  const task = TASKS[name] as (context: Context, ...args: unknown[]) => Promise<unknown>;
  return ((context: Context, ...args: unknown[]) =>
    offload({
      onMainThread: () => task(context, ...args),
      task: { moduleUrl: import.meta.url, name: runTask.name },
      args: () => [name, portable(context), ...args],
      unrecorded: { render: isLastingRendering },
      onSlow: context.onSlow,
    })) as Tasks[Name];
}

export const planCheckedImages = offloaded('planCheckedImages');
export const imagesRenderedOrSetBy = offloaded('imagesRenderedOrSetBy');
export const imagesSetBy = offloaded('imagesSetBy');
export const locateGenerated = offloaded('locateGenerated');
export const prepareSources = offloaded('prepareSources');

export const changedResources = offloadedFunction(
  new URL('./render/compare.js', import.meta.url).href,
  compare.changedResources,
);
/** `unifiedDiff`, for files of any size. */
export const diffOf = offloadedFunction(new URL('./diff.js', import.meta.url).href, unifiedDiff);
