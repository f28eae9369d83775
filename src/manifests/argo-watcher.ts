// The `argo-watcher/*` annotations: each image's tag is a Helm parameter in an override file.
import type { Application } from '../domain/common/application.js';
import { quoted, Refusal } from '../domain/common/errors.js';
import { REPOSITORY_SETTINGS, type Target } from '../domain/common/files.js';
import { splitImage } from '../domain/common/image.js';
import { chartsIn } from './helm/charts.js';
import { layersOf, mergeLayers } from './helm/layers.js';
import { PARAMETERS, setParameter } from './override-file.js';
import type { Place, Scope } from './place.js';
import { cannotWrite, type Doc, joinPath } from './repo.js';
import { describeTarget, isGit, targetKey, targetOf } from './revisions.js';
import { editedSources, overrideName, type RenderedSource, renderedSource } from './source.js';
import { changedFields, versionIn } from './version.js';
import { listAt, textAt } from './yaml/data.js';
import { parseKey } from './yaml/key-path.js';

export interface WatchedImage {
  alias: string;
  image: string;
}

const annotation = (app: Application, name: string): string | undefined =>
  app.metadata.annotations?.[`argo-watcher/${name}`]?.trim() || undefined;

function requiredAnnotation(app: Application, name: string, why: string): string {
  const value = annotation(app, name);
  if (value) return value;
  throw cannotWrite(`${app.metadata.name} lacks the annotation argo-watcher/${name}: add it, since ${why}.`);
}

export function watchedImages(app: Application): WatchedImage[] {
  if (annotation(app, 'managed') !== 'true') return [];
  const entries = (annotation(app, 'managed-images') ?? '').split(',').filter((entry) => entry.trim());
  return entries.map((entry) => {
    const [alias, image] = entry.split('=').map((part) => part.trim());
    if (alias && image) return { alias, image: splitImage(image).name };
    throw new Refusal(
      'invalid-request',
      `The annotation argo-watcher/managed-images of ${app.metadata.name} has the entry ${quoted(entry.trim())}: write it as ALIAS=IMAGE.`,
    );
  });
}

/** Undefined for an app whose one source is not in git. */
export function watcherFolder(app: Application): { target: Target; path: string } | undefined {
  const { source, sources } = app.spec;
  if (!sources?.length)
    return source && isGit(source) ? { target: targetOf(source), path: source.path ?? '' } : undefined;
  const setting = (name: string): string =>
    requiredAnnotation(app, `write-back-${name}`, 'the app has several sources');
  return { target: { repoURL: setting('repo'), branch: setting('branch') }, path: setting('path') };
}

async function parameterFile(scope: Scope): Promise<Doc> {
  const folder = watcherFolder(scope.app);
  const repo = folder && (await scope.open(folder.target.repoURL, folder.target.branch));
  if (!folder) throw cannotWrite(`${scope.app.metadata.name} has no git source: use the annotation slipway/write-to.`);
  if (!repo) {
    throw cannotWrite(`slipway may not use ${describeTarget(folder.target)}: add it to ${REPOSITORY_SETTINGS}.`);
  }
  return repo.doc(joinPath(folder.path, annotation(scope.app, 'write-back-filename') ?? overrideName(scope)));
}

/** The source that Argo CD lays the file over. `HEAD` is taken for the branch that the annotations name. */
async function sourceThatReads(scope: Scope, doc: Doc): Promise<RenderedSource | undefined> {
  const { repoURL, branch } = doc.repo.target;
  for (const spec of editedSources(scope.app).filter(isGit)) {
    const target = targetOf(spec);
    const resolved = target.branch === 'HEAD' ? { ...target, branch } : target;
    if (targetKey(resolved) !== targetKey(doc.repo.target)) continue;
    const source = await renderedSource(scope, { ...spec, repoURL, targetRevision: branch });
    const common = joinPath(source?.directory ?? '', '.argocd-source.yaml');
    if (source && (source.override === doc || common === doc.path)) return source;
  }
  return undefined;
}

/** What applies until the file has the parameter. */
async function valueWithoutParameter(scope: Scope, source: RenderedSource, name: string): Promise<string | undefined> {
  const key = parseKey(name)?.filter((step) => typeof step !== 'object') ?? [];
  const charts = source.repo ? await chartsIn(source.repo, source.directory) : [];
  const { layers } = await layersOf(scope, source, charts);
  const owner = charts.findLast(({ prefix }) => prefix.every((step, index) => step === key[index]));
  return textAt(mergeLayers(layers), ...key) ?? owner?.appVersion;
}

export async function watcherPlaces(scope: Scope, images: WatchedImage[]): Promise<Place[]> {
  if (images.length === 0) return [];
  const doc = await parameterFile(scope);
  const source = await sourceThatReads(scope, doc);
  const places: Place[] = [];
  for (const { alias, image } of images) {
    const name = requiredAnnotation(scope.app, `${alias}.helm.image-tag`, `it names the Helm parameter for ${image}`);
    const parameter = listAt(doc.data, 0, ...PARAMETERS).findLast((item) => textAt(item, 'name') === name);
    const tag =
      (parameter ? textAt(parameter, 'value') : source && (await valueWithoutParameter(scope, source, name))) ?? '';
    const where = `the parameter ${name} in ${doc.path}`;
    places.push({
      names: [image],
      version: versionIn({ tag }),
      where,
      repo: doc.repo,
      async write(wanted) {
        setParameter(scope, source, doc, { name, value: changedFields({ tag }, wanted, where).tag ?? tag });
      },
    });
  }
  return places;
}
