// From the revisions that Argo CD reports to a version, through git.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { appId } from '../domain/common/app-id.js';
import { type Application, revisionsOf, type Source, sourcesOf } from '../domain/common/application.js';
import { Refusal } from '../domain/common/errors.js';
import { isCommitId, repositoryKey, type Target } from '../domain/common/files.js';
import { satisfies } from '../domain/common/image.js';
import { openFiles } from '../git/open-files.js';
import type { CommitTrailers, Repositories } from '../git/types.js';
import { imagesSetBy } from '../manifests/index.js';
import type { Version } from './types.js';

export interface LookupOptions {
  repositories: Repositories;
  argoNamespace: string;
  registryProxy?: string;
}

/** What Argo CD last compared. */
export interface Question {
  /** Equal for questions that have one answer. */
  key: string;
  /** With the sources that were compared, which a newer spec may have left behind. */
  app: Application;
  revisions: string[];
  pins: Pin[];
}

type Pin = Target & { commit: string };

const branchOf = (revision = ''): string => revision.replace(/^refs\/heads\//, '') || 'HEAD';

/** Undefined while Argo CD names no commit for some git source, as after a failed render. */
export function questionOf(app: Application): Question | undefined {
  const revisions = revisionsOf(app.status?.sync);
  const compared = sourcesOf(app.status?.sync?.comparedTo ?? {}).filter(({ repoURL }) => repoURL);
  const sources = compared.length > 0 ? compared : sourcesOf(app.spec);
  const isGit = ({ chart, repoURL }: Source): boolean => !chart && !repoURL.startsWith('oci://');
  const pins = sources.flatMap((source, i) =>
    isGit(source)
      ? { repoURL: source.repoURL, branch: branchOf(source.targetRevision), commit: revisions[i] ?? '' }
      : [],
  );
  if (revisions.length === 0 || revisions.length !== sources.length) return undefined;
  if (!pins.every(({ commit }) => isCommitId(commit))) return undefined;

  const { uid, annotations = {} } = app.metadata;
  const settings = Object.entries(annotations).filter(([name]) => /^(slipway|argo-watcher)\//.test(name));
  const spec = {
    ...app.spec,
    ...(app.spec.sources?.length || sources.length > 1 ? { sources } : { source: sources[0] }),
  };
  const key = JSON.stringify([uid, revisions, sources, settings.sort(), app.spec.destination]);
  return { key, app: { ...app, spec }, revisions, pins };
}

export class VersionLookup {
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor(private readonly options: LookupOptions) {}

  /** Throws an `Outage`, or a `Refusal` for a commit that the server does not have (yet). */
  async versionOf(question: Question): Promise<Version> {
    const { app, revisions } = question;
    const pins = question.pins.filter(({ repoURL }) => this.options.repositories.allows(repoURL));
    // This also brings the commits into the mirrors, by their branches.
    const stamps = await this.newestStamps(app, pins);
    const { images, elsewhere } = await this.inTurn(pins, () => this.read(question));
    stamps.push(...(await this.newestStamps(app, elsewhere)));

    const newest = stamps.sort((one, other) => other.startedAt.localeCompare(one.startedAt))[0];
    const holds = (wanted: string): boolean =>
      images?.some((image) => satisfies(image, wanted, this.options.registryProxy)) ?? false;
    const stands = newest && (revisions.includes(newest.commit) || newest.images.every(holds));
    return { revisions, ...(images && { images }), ...(stands && { rollout: newest.rollout }) };
  }

  private async newestStamps(app: Application, pins: Pin[]): Promise<(CommitTrailers & { commit: string })[]> {
    const all = await Promise.all(pins.map((pin) => this.options.repositories.stamps(pin, pin.commit, appId(app))));
    return all.flatMap((stamps) => stamps[0] ?? []);
  }

  /** `elsewhere` is what was read beyond the app's own sources, such as a parent's repository. */
  private async read({ app, pins }: Question): Promise<{ images?: string[]; elsewhere: Pin[] }> {
    const { repositories, argoNamespace, registryProxy } = this.options;
    const pinned = (repoURL: string, revision: string): string | undefined =>
      pins.find((pin) => repositoryKey(pin.repoURL) === repositoryKey(repoURL) && pin.branch === branchOf(revision))
        ?.commit;
    const openPinned = openFiles(repositories, pinned);
    const elsewhere: Pin[] = [];
    const open: typeof openPinned = async (repoURL, revision) => {
      const files = await openPinned(repoURL, revision);
      if (files && 'commit' in files && !pinned(repoURL, revision))
        elsewhere.push({ repoURL, branch: branchOf(revision), commit: String(files.commit) });
      return files;
    };
    try {
      const images = await imagesSetBy({ app, open, argoNamespace, registryProxy });
      return { images: images.length > 0 ? images : undefined, elsewhere };
    } catch (error) {
      if (error instanceof Refusal) return { elsewhere };
      throw error;
    }
  }

  /** A commit to a monorepo moves all its apps at once. They are read one by one, so that the worker stays responsive. */
  private inTurn<T>(pins: Pin[], work: () => Promise<T>): Promise<T> {
    if (pins.length === 0) return work();
    const key = pins.map(({ repoURL }) => repoURL).join(' ');
    const done = (this.turns.get(key) ?? Promise.resolve()).then(() => nextTurn()).then(work);
    this.turns.set(key, Promise.allSettled([done]));
    return done;
  }
}
