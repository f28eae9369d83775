// From the revisions that Argo CD reports to a version, through git.
import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { orElse } from '../async.js';
import { appId, argoNamespaceOf, type ArgoNamespaces } from '../domain/common/app-id.js';
import { type Application, revisionsOf, type Source, sourcesOf } from '../domain/common/application.js';
import { SECOND } from '../domain/common/duration.js';
import { Refusal } from '../domain/common/errors.js';
import { branchName, isCommitId, repositoryKey, type Target } from '../domain/common/files.js';
import { satisfies } from '../domain/common/image.js';
import { openFiles } from '../git/open-files.js';
import type { CommitTrailers, Repositories } from '../git/types.js';
import type { Ledger } from '../ledger/types.js';
import { imagesSetBy } from '../manifests/index.js';
import type { Version } from './types.js';

const RECENT_ROLLOUTS = 20;
const LEDGER_TIMEOUT_MS = SECOND;

export interface LookupOptions {
  repositories: Repositories;
  argoNamespaces: ArgoNamespaces;
  /** Names the rollout of a pull request whose merge dropped the trailers. */
  ledger?: Pick<Ledger, 'list'>;
  registryProxy?: string;
}

/** The sources and revisions that Argo CD last compared. */
export interface VersionQuery {
  /** Equal for queries that must give the same version. */
  key: string;
  /** With the sources that were compared, which a newer spec may have left behind. */
  app: Application;
  revisions: string[];
  gitSources: PinnedSource[];
}

/** A git source, at the commit that Argo CD compared. */
type PinnedSource = Target & { commit: string };

export const repositoriesKey = (sources: Target[]): string => sources.map(({ repoURL }) => repoURL).join(' ');

/** Every list and every waiting rollout asks again and again. A changed Application is a new object. */
const queriesByApp = new WeakMap<Application, VersionQuery | undefined>();

/** Undefined while Argo CD names no commit for some git source, as after a failed render. */
export function versionQueryOf(app: Application): VersionQuery | undefined {
  if (!queriesByApp.has(app)) queriesByApp.set(app, newQuery(app));
  return queriesByApp.get(app);
}

function newQuery(app: Application): VersionQuery | undefined {
  const revisions = revisionsOf(app.status?.sync);
  const compared = sourcesOf(app.status?.sync?.comparedTo ?? {}).filter(({ repoURL }) => repoURL);
  const sources = compared.length > 0 ? compared : sourcesOf(app.spec);
  const isGit = ({ chart, repoURL }: Source): boolean => !chart && !repoURL.startsWith('oci://');
  const gitSources = sources.flatMap((source, i) =>
    isGit(source)
      ? { repoURL: source.repoURL, branch: branchName(source.targetRevision), commit: revisions[i] ?? '' }
      : [],
  );
  if (revisions.length === 0 || revisions.length !== sources.length) return undefined;
  if (!gitSources.every(({ commit }) => isCommitId(commit))) return undefined;

  const { uid, annotations = {} } = app.metadata;
  const ownAnnotations = Object.entries(annotations).filter(([name]) => /^(slipway|argo-watcher)\//.test(name));
  const isMultiSource = app.spec.sources?.length || sources.length > 1;
  const spec = { ...app.spec, ...(isMultiSource ? { sources } : { source: sources[0] }) };
  const key = JSON.stringify([uid, revisions, sources, ownAnnotations.sort(), app.spec.destination]);
  return { key, app: { ...app, spec }, revisions, gitSources };
}

/** `otherSources` is what was read beyond the app's own sources, such as a parent's repository. */
interface ImagesInGit {
  images?: string[];
  otherSources: PinnedSource[];
}

class SlowReadError extends Error {}

function refuseSlowRead(): never {
  throw new SlowReadError();
}

export class VersionLookup {
  private readonly queues = new Map<string, LimitFunction>();

  constructor(private readonly options: LookupOptions) {}

  /** Throws an `Outage`, or a `Refusal` for a commit that the server does not have (yet). */
  async versionOf(query: VersionQuery): Promise<Version> {
    const { app, revisions } = query;
    const gitSources = query.gitSources.filter(({ repoURL }) => this.options.repositories.allows(repoURL));
    // This also brings the commits into the mirrors, by their branches.
    const trailers = await this.newestTrailers(app, gitSources);
    const { images, otherSources } = await this.readInTurn(query, gitSources);
    trailers.push(...(await this.newestTrailers(app, otherSources)));

    const newest = trailers.sort((one, other) => other.startedAt.localeCompare(one.startedAt))[0];
    const isSet = (wanted: string): boolean =>
      images?.some((image) => satisfies(image, wanted, this.options.registryProxy)) ?? false;
    const isRolloutCurrent = newest && (revisions.includes(newest.commit) || newest.images.every(isSet));
    const rollout = isRolloutCurrent ? newest.rollout : images && (await this.mergedRollout(app, isSet));
    return { revisions, ...(images && { images }), ...(rollout && { rollout }) };
  }

  /** A person who squashes a pull request may drop its trailers. The ledger may not know of the merge yet. */
  private async mergedRollout(app: Application, isSet: (image: string) => boolean): Promise<string | undefined> {
    const { ledger } = this.options;
    const recent = ledger ? await orElse(ledger.list({ app: appId(app) }, RECENT_ROLLOUTS), LEDGER_TIMEOUT_MS, []) : [];
    return recent.find(
      ({ pullRequest, images }) => pullRequest && pullRequest.state !== 'closed' && images.every(isSet),
    )?.id;
  }

  private async newestTrailers(
    app: Application,
    gitSources: PinnedSource[],
  ): Promise<(CommitTrailers & { commit: string })[]> {
    const all = await Promise.all(
      gitSources.map((source) => this.options.repositories.trailersFor(source, source.commit, appId(app))),
    );
    return all.flatMap((newestFirst) => newestFirst[0] ?? []);
  }

  /** An app whose files take seconds to parse moves to a queue of its own kind, or others' verdicts would wait for it. */
  private async readInTurn(query: VersionQuery, gitSources: PinnedSource[]): Promise<ImagesInGit> {
    try {
      return await this.oneAtATime('quick', gitSources, () => this.readImages(query, refuseSlowRead));
    } catch (error) {
      if (!(error instanceof SlowReadError)) throw error;
      return this.oneAtATime('slow', gitSources, () => this.readImages(query));
    }
  }

  private async readImages({ app, gitSources }: VersionQuery, onSlow?: () => void): Promise<ImagesInGit> {
    const { repositories, argoNamespaces, registryProxy } = this.options;
    const pinnedCommit = (repoURL: string, revision: string): string | undefined =>
      gitSources.find(
        (source) => repositoryKey(source.repoURL) === repositoryKey(repoURL) && source.branch === branchName(revision),
      )?.commit;
    const openPinned = openFiles(repositories, pinnedCommit);
    const otherSources: PinnedSource[] = [];
    const open: typeof openPinned = async (repoURL, revision) => {
      const files = await openPinned(repoURL, revision);
      if (files && 'commit' in files && !pinnedCommit(repoURL, revision))
        otherSources.push({ repoURL, branch: branchName(revision), commit: String(files.commit) });
      return files;
    };
    try {
      const images = await imagesSetBy({
        app,
        open,
        argoNamespace: argoNamespaceOf(app, argoNamespaces),
        registryProxy,
        onSlow,
      });
      return { images: images.length > 0 ? images : undefined, otherSources };
    } catch (error) {
      if (error instanceof Refusal) return { otherSources };
      throw error;
    }
  }

  /** A commit to a monorepo moves all its apps at once. They are read one by one, so that the worker stays responsive. */
  private oneAtATime<T>(queue: 'quick' | 'slow', gitSources: PinnedSource[], work: () => Promise<T>): Promise<T> {
    if (gitSources.length === 0) return work();
    const key = `${queue} ${repositoriesKey(gitSources)}`;
    const limit = this.queues.get(key) ?? pLimit(1);
    this.queues.set(key, limit);
    return limit(() => nextTurn().then(work));
  }
}
