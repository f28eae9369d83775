// A source as Argo CD renders it: its spec, with the override files laid over it.
import { instanceName } from '../domain/common/app-id.js';
import { type Application, type Source, sourcesOf } from '../domain/common/application.js';
import type { Scope } from './place.js';
import { type Doc, joinPath, type Repo } from './repo.js';
import { isGit } from './revisions.js';
import { at, childrenOf, type Data, fromJson, merge, type Path } from './yaml/data.js';

export const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const KINDS = ['helm', 'kustomize', 'directory', 'plugin'] as const;

/** The settings in the spec, which has no `doc`, or in one override file. */
export interface SourceSettings {
  data: Data;
  doc?: Doc;
}

export interface RenderedSource {
  spec: Source;
  kind: (typeof KINDS)[number];
  /** Absent for a chart from a Helm repository. */
  repo?: Repo;
  /** A real path. */
  directory: string;
  /** The app's own override file, which need not exist. */
  override?: Doc;
  /** Weakest first. */
  settings: SourceSettings[];
  /** The settings merged. */
  data: Data;
}

/**
 * The sources that people edit. Argo CD's hydrator writes a hydrated app's own branch, from the dry source.
 * A spec whose `source` is that branch asks about what has been hydrated.
 */
export function editedSources({ spec }: Application): Source[] {
  const { drySource, syncSource } = spec.sourceHydrator ?? {};
  return drySource && spec.source?.targetRevision !== syncSource?.targetBranch ? [drySource] : sourcesOf(spec);
}

export const overrideName = ({ app, argoNamespace }: Scope): string =>
  `.argocd-source-${instanceName(app, argoNamespace)}.yaml`;

/** The setting whose value at `path` wins. */
export function settingAt({ settings }: Pick<RenderedSource, 'settings'>, path: Path): SourceSettings | undefined {
  return settings.findLast(({ data }) => at(data, path) !== undefined);
}

/** Argo CD drops a block of the spec, such as `directory: {recurse: false}`, that has only defaults. */
function hasContent(data: Data | undefined): boolean {
  if (typeof data === 'string') return data !== '' && data !== 'false';
  return childrenOf(data).some(([, child]) => hasContent(child));
}

function kindFromFileNames(names: string[]): RenderedSource['kind'] {
  if (KUSTOMIZATIONS.some((name) => names.includes(name))) return 'kustomize';
  return names.includes('Chart.yaml') ? 'helm' : 'directory';
}

/** A chart whose own files cannot be seen. */
export function fetchedChart(spec: Source): RenderedSource {
  const data = fromJson(spec);
  return { spec, kind: 'helm', directory: '', settings: [{ data }], data };
}

/** Undefined for a source that is only a `ref`, and for one that cannot be opened. */
export async function renderedSource(scope: Scope, spec: Source): Promise<RenderedSource | undefined> {
  if (!isGit(spec)) return fetchedChart(spec);
  if (spec.ref && !spec.path) return undefined;
  const repo = await scope.open(spec.repoURL, spec.targetRevision);
  if (!repo) return undefined;

  const directory = await repo.files.realPath(joinPath(spec.path ?? ''));
  const common = await repo.doc(joinPath(directory, '.argocd-source.yaml'));
  const override = await repo.doc(joinPath(directory, overrideName(scope)));
  const settings: SourceSettings[] = [{ data: fromJson(spec) }];
  for (const doc of [common, override]) {
    if (doc.exists && doc.data[0] instanceof Map) settings.push({ data: doc.data[0], doc });
  }
  const data = settings.map((setting) => setting.data).reduce(merge);
  const names = (await repo.files.list(directory)).map(({ name }) => name);
  const declaredKind = KINDS.find((block) => hasContent(at(data, [block])));
  const kind = declaredKind ?? (spec.plugin ? 'plugin' : kindFromFileNames(names));
  return { spec, kind, repo, directory, override, settings, data };
}
