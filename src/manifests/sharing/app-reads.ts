// Which files an Application reads. That takes charts' and kustomizations' lists of files, but no values and no manifests.
import type { Application, Source } from '../../domain/common/application.js';
import { type Files, repositoryKey, type Target } from '../../domain/common/files.js';
import { directoryFiles } from '../directory.js';
import { chartsIn } from '../helm/charts.js';
import { valueFilesOf } from '../helm/value-files.js';
import { chartDirectory, chartValueFiles, flatten, kustomizationIn, patchesOf } from '../kustomize/tree.js';
import type { Scope } from '../place.js';
import { isWithin, joinPath, Repo, unlessRefused } from '../repo.js';
import { shortBranch } from '../revisions.js';
import { editedSources, fetchedChart, type RenderedSource, renderedSource } from '../source.js';
import { listAt, textsAt } from '../yaml/data.js';

const OWN_OVERRIDE_FILE = /(^|\/)\.argocd-source-[^/]+\.yaml$/;

/** Another Application, taken as if its sources at `revision` of the repository were at the files in question. */
export interface Sibling {
  app: Application;
  argoNamespace: string;
  revision: string;
  /** A folder of plain manifests reads no other kind of file, so it is listed only when the file in question is one. */
  isForManifest: boolean;
}

/** What one source reads, by real paths. */
export interface SourceReads {
  overrideFiles: string[];
  files: string[];
  /** A plugin may read anything in its folder. */
  pluginFolder?: string;
}

async function chartFiles(repo: Repo, directory: string): Promise<string[]> {
  const charts = await chartsIn(repo, directory);
  return charts.filter(({ isInGit }) => isInGit).map((chart) => joinPath(chart.directory, 'values.yaml'));
}

async function kustomizeFiles(repo: Repo, { directory, data }: RenderedSource): Promise<string[]> {
  const top = await kustomizationIn(repo, directory, textsAt(data, 'kustomize', 'components'));
  const paths: (string | undefined)[] = [];
  for (const kustomization of top ? flatten(top) : []) {
    paths.push(kustomization.doc.path, ...patchesOf(kustomization).map(({ file }) => file));
    paths.push(...kustomization.resources.map((resource) => ('file' in resource ? resource.file : undefined)));
    for (const chart of listAt(kustomization.data, 'helmCharts')) {
      const { main, additional } = chartValueFiles(kustomization, chart);
      paths.push(main, ...additional, ...(await chartFiles(repo, chartDirectory(kustomization, chart))));
    }
  }
  return paths.filter((path) => path !== undefined);
}

async function filesNamedBy(scope: Scope, source: RenderedSource, isForManifest: boolean): Promise<string[]> {
  const { repo, kind, directory } = source;
  switch (kind) {
    case 'helm': {
      const valueFiles = (await valueFilesOf(scope, source)).flatMap((file) => (file.kind === 'file' ? file.path : []));
      return repo ? [...valueFiles, ...(await chartFiles(repo, directory))] : valueFiles;
    }
    case 'directory':
      return repo && isForManifest ? directoryFiles(repo, source) : [];
    // Most plugins run Helm or Kustomize in their folder.
    case 'plugin':
    case 'kustomize':
      return repo ? kustomizeFiles(repo, source) : [];
  }
}

async function sourceReads(scope: Scope, spec: Source, files: Files, isForManifest: boolean): Promise<SourceReads> {
  // A chart elsewhere can still take its values from here.
  const source = (await renderedSource(scope, spec)) ?? fetchedChart(spec);
  const { kind, directory, override, settings } = source;
  const named = (await unlessRefused(filesNamedBy(scope, source, isForManifest))) ?? [];
  const realPaths = await Promise.all(named.map((path) => unlessRefused(files.realPath(path))));
  return {
    overrideFiles: [override, ...settings.map(({ doc }) => doc)].flatMap((doc) => doc?.path ?? []),
    files: realPaths.filter((path) => path !== undefined),
    pluginFolder: kind === 'plugin' && directory !== '' ? directory : undefined,
  };
}

/** The answer depends on nothing but `files`, the repository, and `Sibling`, of whose app only the name and spec count. */
export async function appReads(
  { app, argoNamespace, revision, isForManifest }: Sibling,
  target: Target,
  files: Files,
): Promise<SourceReads[]> {
  const repo = new Repo(target, files);
  const key = repositoryKey(target.repoURL);
  const scope: Scope = {
    app,
    argoNamespace,
    open: async (url, at) => (repositoryKey(url) === key && shortBranch(at || 'HEAD') === revision ? repo : undefined),
    whyNotEditable: async () => undefined,
    warnings: new Set(),
    unreadParts: new Set(),
  };
  const reads: SourceReads[] = [];
  for (const spec of editedSources(app)) {
    // An app whose files are broken renders nothing, and must not block writes to other apps.
    const found = await unlessRefused(sourceReads(scope, spec, files, isForManifest));
    if (found) reads.push(found);
  }
  return reads;
}

export function readsFile(source: SourceReads, path: string): boolean {
  if (source.overrideFiles.includes(path)) return true;
  const isInPluginFolder = source.pluginFolder !== undefined && isWithin(source.pluginFolder, path);
  // One app's override file is not read by the others in its folder, plugins included.
  return (isInPluginFolder || source.files.includes(path)) && !OWN_OVERRIDE_FILE.test(path);
}
