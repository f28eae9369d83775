// Which other Applications read a file.
import { appId, argoNamespaceOf, type ArgoNamespaces } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import { repositoryKey } from '../domain/common/files.js';
import { directoryFiles, isManifest } from './directory.js';
import { chartsIn } from './helm/charts.js';
import { valueFilesOf } from './helm/value-files.js';
import { chartDirectory, chartValueFiles, flatten, kustomizationIn, patchesOf } from './kustomize/tree.js';
import type { Scope } from './place.js';
import { type Doc, isWithin, joinPath, Repo, unlessRefused } from './repo.js';
import { describeNonBranch, isGit, shortBranch, targetOf } from './revisions.js';
import { editedSources, fetchedChart, type RenderedSource, renderedSource } from './source.js';
import { listAt, textsAt } from './yaml/data.js';

export interface OtherApps {
  argoNamespace: string;
  others: Application[];
  /** Without it, all of `others` belong to an Argo CD in `argoNamespace`. */
  argoNamespaces?: ArgoNamespaces;
  /** The branch that `HEAD` means. Without an answer it may be any. */
  defaultBranch?: (repoURL: string) => Promise<string | undefined>;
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

/** Reads charts' and kustomizations' lists of files, but no values and no manifests. */
async function sourceReads(scope: Scope, source: RenderedSource, doc: Doc): Promise<boolean> {
  const { repo, kind, directory, override } = source;
  const isOverrideFile = override?.path === doc.path || source.settings.some((each) => each.doc?.path === doc.path);
  if (repo && isOverrideFile) return true;
  // One app's override file is not read by the others in its folder, plugins included.
  if (/(^|\/)\.argocd-source-[^/]+\.yaml$/.test(doc.path)) return false;
  const paths: string[] = [];
  if (kind === 'helm') {
    paths.push(...(await valueFilesOf(scope, source)).flatMap((file) => (file.kind === 'file' ? file.path : [])));
  }
  if (repo && kind === 'helm') paths.push(...(await chartFiles(repo, directory)));
  if (repo && kind === 'directory' && isManifest(doc)) paths.push(...(await directoryFiles(repo, source)));
  // A plugin may read anything in its folder, and most of them run Helm or Kustomize there.
  const isInFolder = directory !== '' && isWithin(directory, doc.path);
  if (repo && kind === 'plugin' && isInFolder) return true;
  if (repo && (kind === 'kustomize' || kind === 'plugin')) paths.push(...(await kustomizeFiles(repo, source)));
  for (const path of paths) {
    if ((await unlessRefused(doc.repo.files.realPath(path))) === doc.path) return true;
  }
  return false;
}

/** Whether `app` would read `doc` if its sources at `revision` of that repository were on `doc`'s branch. */
async function readsAt(app: Application, argoNamespace: string, revision: string, doc: Doc): Promise<boolean> {
  const repo = new Repo(doc.repo.target, doc.repo.files);
  const key = repositoryKey(repo.target.repoURL);
  const scope: Scope = {
    app,
    argoNamespace,
    open: async (url, at) => (repositoryKey(url) === key && shortBranch(at || 'HEAD') === revision ? repo : undefined),
    whyNotEditable: async () => undefined,
    warnings: new Set(),
    unreadParts: new Set(),
  };
  for (const spec of editedSources(app)) {
    const reads = async (): Promise<boolean> => {
      // A chart elsewhere can still take its values from here.
      const source = (await renderedSource(scope, spec)) ?? fetchedChart(spec);
      return sourceReads(scope, source, doc);
    };
    // An app whose files are broken renders nothing, and must not block writes to other apps.
    if (await unlessRefused(reads())) return true;
  }
  return false;
}

/** The ids of the other Applications that read `doc`. Looks only at the files that are open already. */
export async function readersOf(doc: Doc, context: OtherApps): Promise<string[]> {
  const { others, argoNamespaces = () => context.argoNamespace, defaultBranch } = context;
  const { repoURL, branch } = doc.repo.target;
  const [key, ownBranch] = [repositoryKey(repoURL), shortBranch(branch)];
  const readers: string[] = [];
  let defaultBranchLookup: Promise<string | undefined> | undefined;
  for (const app of others) {
    const sources = editedSources(app).filter((source) => isGit(source) && repositoryKey(source.repoURL) === key);
    for (const revision of new Set(sources.map((source) => shortBranch(targetOf(source).branch)))) {
      const bothBranches = [revision, ownBranch];
      const mayBeSameBranch = revision === ownBranch || bothBranches.includes('HEAD');
      if (describeNonBranch(revision) || !mayBeSameBranch) continue;
      if (!(await readsAt(app, argoNamespaceOf(app, argoNamespaces), revision, doc))) continue;
      const head = revision === ownBranch ? undefined : await (defaultBranchLookup ??= defaultBranch?.(repoURL));
      if (head === undefined || bothBranches.includes(head)) readers.push(appId(app));
    }
  }
  return [...new Set(readers)];
}
