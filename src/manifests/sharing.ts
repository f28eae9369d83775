// Which other Applications read a file.
import { appId, argoNamespaceOf, type ArgoNamespaces } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import { repositoryKey } from '../domain/common/files.js';
import { isManifest } from './directory.js';
import type { Doc } from './repo.js';
import { describeNonBranch, isGit, shortBranch, targetOf } from './revisions.js';
import { readsFile, type Sibling } from './sharing/app-reads.js';
import { readsOfSiblings } from './sharing/reads-cache.js';
import { editedSources } from './source.js';

export interface OtherApps {
  argoNamespace: string;
  others: Application[];
  /** Without it, all of `others` belong to an Argo CD in `argoNamespace`. */
  argoNamespaces?: ArgoNamespaces;
  /** The branch that `HEAD` means. Without an answer it may be any. */
  defaultBranch?: (repoURL: string) => Promise<string | undefined>;
}

/** A branch that an app follows. `repository` is a `repositoryKey`. */
interface Followed {
  repository: string;
  revision: string;
}

/** Each plan goes through every app. A changed Application is a new object. */
const followedByApp = new WeakMap<Application, Followed[]>();

function branchesFollowedBy(app: Application): Followed[] {
  const followed =
    followedByApp.get(app) ??
    editedSources(app)
      .filter(isGit)
      .map((source) => ({ repository: repositoryKey(source.repoURL), revision: shortBranch(targetOf(source).branch) }))
      .filter(({ revision }) => !describeNonBranch(revision));
  followedByApp.set(app, followed);
  return followed;
}

/** The apps that follow the doc's branch, or may do so by way of `HEAD`. */
function siblingsOf(doc: Doc, context: OtherApps): Sibling[] {
  const { repoURL, branch } = doc.repo.target;
  const { others, argoNamespaces = () => context.argoNamespace } = context;
  const [ownRepository, ownBranch] = [repositoryKey(repoURL), shortBranch(branch)];
  const mayBeOwn = ({ repository, revision }: Followed): boolean =>
    repository === ownRepository && (revision === ownBranch || revision === 'HEAD' || ownBranch === 'HEAD');
  const isForManifest = isManifest(doc);
  return others.flatMap((app) => {
    const followed = branchesFollowedBy(app).filter(mayBeOwn);
    const revisions = [...new Set(followed.map(({ revision }) => revision))];
    const argoNamespace = argoNamespaceOf(app, argoNamespaces);
    return revisions.map((revision) => ({ app, argoNamespace, revision, isForManifest }));
  });
}

/** The ids of the other Applications that read `doc`. Looks only at the files that are open already. */
export async function readersOf(doc: Doc, context: OtherApps & { onSlow?: () => void }): Promise<string[]> {
  const { target, files } = doc.repo;
  const siblings = siblingsOf(doc, context);
  if (siblings.length === 0) return [];
  const reads = await readsOfSiblings(siblings, target, files, context.onSlow);
  const readers = siblings.filter((_, i) => reads[i]?.some((source) => readsFile(source, doc.path)));

  const ownBranch = shortBranch(target.branch);
  const dependsOnHead = readers.some(({ revision }) => revision !== ownBranch);
  const head = dependsOnHead ? await context.defaultBranch?.(target.repoURL) : undefined;
  const isOwnBranch = ({ revision }: Sibling): boolean =>
    revision === ownBranch || head === undefined || head === revision || head === ownBranch;
  return [...new Set(readers.filter(isOwnBranch).map(({ app }) => appId(app)))];
}
