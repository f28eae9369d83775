// How each source of an Application is to be rendered.
import { appId } from '../../domain/common/app-id.js';
import type { Application, Source } from '../../domain/common/application.js';
import { Refusal } from '../../domain/common/errors.js';
import type { RenderJob } from '../../domain/common/render-job.js';
import { directoryFiles, isManifest } from '../directory.js';
import { type AppContext, Workspace } from '../find-places.js';
import type { Scope } from '../place.js';
import type { Repo } from '../repo.js';
import { describeTarget, targetOf } from '../revisions.js';
import { editedSources, type RenderedSource, renderedSource } from '../source.js';
import { helmJob } from './helm.js';
import { splitDocuments, UnrenderableError } from './job.js';
import { kustomizeJob } from './kustomize.js';

/** What a source renders to. The documents may hold Secrets. A `reason` is a clause, and holds none. */
export type Rendering =
  | { kind: 'rendered'; documents: string[] }
  /** The program ran, and found fault with the source. */
  | { kind: 'failed'; reason: string }
  | { kind: 'unrenderable'; reason: string };

/** Plain manifests need no program, and are their own rendering. */
export type PreparedSource = Rendering | { kind: 'job'; app: string; job: RenderJob };

async function plainManifests(source: RenderedSource, repo: Repo): Promise<Rendering> {
  const documents: string[][] = [];
  for (const path of await directoryFiles(repo, source)) {
    if (path.endsWith('.jsonnet')) throw new UnrenderableError('Jsonnet is not evaluated');
    const doc = await repo.doc(path);
    if (isManifest(doc)) documents.push(splitDocuments(doc.text));
  }
  return { kind: 'rendered', documents: documents.flat() };
}

/** A plugin may take on a source by discovery, which only Argo CD's status shows. */
function isClaimedByPlugin(app: Application, spec: Source): boolean {
  const { sourceType, sourceTypes } = app.status ?? {};
  return (app.spec.sources?.length ? sourceTypes?.[app.spec.sources.indexOf(spec)] : sourceType) === 'Plugin';
}

async function prepare(scope: Scope, spec: Source): Promise<PreparedSource> {
  const source = await renderedSource(scope, spec);
  if (!source) throw new UnrenderableError(`slipway may not use ${describeTarget(targetOf(spec))}`);
  const { repo, kind } = source;
  if (!repo) throw new UnrenderableError('its chart or artifact is not in git');
  if (kind === 'plugin' || isClaimedByPlugin(scope.app, spec)) throw new UnrenderableError('a plugin renders it');
  if (kind === 'directory') return plainManifests(source, repo);
  const job = await (kind === 'helm' ? helmJob : kustomizeJob)(scope, source, repo);
  return { kind: 'job', app: appId(scope.app), job };
}

/** One for each source that is more than a `ref`. Only an outage of git throws. */
export async function prepareSources(context: AppContext): Promise<PreparedSource[]> {
  const scope = new Workspace(context);
  const prepared: PreparedSource[] = [];
  for (const spec of editedSources(context.app).filter(({ ref, path, chart }) => !ref || path || chart)) {
    try {
      prepared.push(await prepare(scope, spec));
    } catch (error) {
      if (!(error instanceof UnrenderableError || error instanceof Refusal)) throw error;
      prepared.push({ kind: 'unrenderable', reason: error.message.replace(/\.$/, '') });
    }
  }
  return prepared;
}
