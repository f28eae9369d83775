// What the ledger holds against a merge: read for one rollout before it acts, and for all of a worker's while they wait.
import { LRUCache } from 'lru-cache';
import { SECOND } from '../../domain/common/duration.js';
import { groupBy } from '../../domain/common/group-by.js';
import type { ReleaseResult } from '../../domain/release/result.js';
import { type Objections, withdrawalOf } from '../../domain/release/withdrawal.js';
import { type Block, covers } from '../../domain/rollout/blocks.js';
import { precedenceOf, type Writer } from '../../domain/rollout/claims.js';
import { type Lock, lockOn } from '../../domain/rollout/locks.js';
import type { MergeGuards } from '../../domain/rollout/pull-request.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { factsOfAll, factsOfRelease, runningReleases } from '../../ledger/gate-facts.js';
import { type ImageWrite, isRollbackWrite } from '../../writeback/image-update.js';
import { readPrecedence, SUPERSEDING_KINDS } from '../supersede.js';
import type { PullRequestDependencies } from './types.js';

type Dependencies = Pick<PullRequestDependencies, 'ledger' | 'locks' | 'registryProxy'>;

interface Holds {
  locks: Lock[];
  blocks: Block[];
}

const MAX_READING_AGE = 2 * SECOND;
/** Finding the withdrawn releases reads every rollback since the oldest one began. */
const MAX_WITHDRAWALS_AGE = 10 * SECOND;
const MAX_RUNNING_ROLLOUTS = 10_000;

const writerOf = ({ rollout }: ImageWrite): Writer => ({ ...rollout, byPullRequest: true });

/** The apps of a release's stage may share a file. */
const appsOf = ({ rollout }: ImageWrite): string[] => [rollout.app, ...(rollout.release?.apps ?? [])];

/** The release whose version this write brings. A stage that goes back brings none. */
const releaseIdOf = (write: ImageWrite): string | undefined =>
  isRollbackWrite(write) ? undefined : write.rollout.release?.id;

const whyWithdrawn = (release: ReleaseResult, objections: Objections): string | undefined =>
  withdrawalOf(release, objections)?.reason?.message;

/** As at admission, a rollback passes locks. `--break-glass` passes locks, and the blocks that its author could have known of. */
function holdsOn(
  write: ImageWrite,
  { locks, blocks }: Holds,
  registryProxy?: string,
): Pick<MergeGuards, 'lock' | 'block'> {
  const { rollout, images } = write;
  const lockedApps = rollout.breakGlass || isRollbackWrite(write) ? [] : appsOf(write);
  return {
    lock: lockedApps.map((app) => lockOn(app, locks)).find(Boolean),
    block: blocks
      .filter(({ since }) => !rollout.breakGlass || since > rollout.startedAt)
      .find((block) => images.some((image) => covers(block, image, registryProxy))),
  };
}

async function readHolds({ ledger, locks }: Dependencies): Promise<Holds> {
  const [inForce, blocks] = await Promise.all([locks(), ledger.blocks()]);
  return { locks: inForce, blocks };
}

async function readWithdrawal(dependencies: Dependencies, write: ImageWrite): Promise<string | undefined> {
  const id = releaseIdOf(write);
  const release = id === undefined ? undefined : await dependencies.ledger.getRelease(id);
  return release && whyWithdrawn(release, await factsOfRelease(dependencies, release));
}

export async function readGuards(dependencies: Dependencies, write: ImageWrite): Promise<MergeGuards> {
  // It takes several queries, so it comes before the locks.
  const withdrawal = await readWithdrawal(dependencies, write);
  const [isWanted, precedence, holds] = await Promise.all([
    dependencies.ledger.isWanted(write.rollout.id),
    readPrecedence(dependencies, writerOf(write), write.step),
    readHolds(dependencies),
  ]);
  return { isWanted, precedence, withdrawal, ...holdsOn(write, holds, dependencies.registryProxy) };
}

/** Calls share one `read`, and its answer for `maxAgeMs`. */
function sharedFor<T extends object>(maxAgeMs: number, read: () => Promise<T>): () => Promise<T> {
  const cache = new LRUCache<string, T>({ max: 1, ttl: maxAgeMs, fetchMethod: read });
  return () => cache.forceFetch('');
}

/**
 * The guards of any number of open pull requests, in as many queries as for one. They may be some seconds old, and leave
 * out the `stopping` flag and the rollouts that have ended: those reach a waiting rollout as a cancel or an update.
 */
export class SharedGuards {
  private readonly reading = sharedFor(MAX_READING_AGE, () => this.read());
  private readonly withdrawals = sharedFor(MAX_WITHDRAWALS_AGE, () => this.readWithdrawals());

  constructor(private readonly dependencies: Dependencies) {}

  /** `neighbours` changes when another rollout of the app, or of its stage's apps, starts, commits or ends. */
  async of(write: ImageWrite): Promise<{ guards: MergeGuards; neighbours: string }> {
    const { registryProxy } = this.dependencies;
    const { rollout, step } = write;
    const releaseId = releaseIdOf(write);
    const withdrawal = releaseId === undefined ? undefined : (await this.withdrawals()).get(releaseId);
    const { runningIn, ...holds } = await this.reading();
    const precedence = precedenceOf(writerOf(write), step, runningIn.get(rollout.app) ?? [], registryProxy);
    const neighbours = appsOf(write)
      .flatMap((app) => runningIn.get(app) ?? [])
      .filter(({ id }) => id !== rollout.id);
    return {
      guards: { isWanted: true, precedence, withdrawal, ...holdsOn(write, holds, registryProxy) },
      neighbours: neighbours.map(({ id, commit }) => `${id} ${commit}`).join(),
    };
  }

  private async read(): Promise<Holds & { runningIn: Map<string, RolloutResult[]> }> {
    const [holds, running] = await Promise.all([
      readHolds(this.dependencies),
      this.dependencies.ledger.list({ kinds: SUPERSEDING_KINDS, statuses: ['running'] }, MAX_RUNNING_ROLLOUTS),
    ]);
    return { ...holds, runningIn: groupBy(running, ({ app }) => app) };
  }

  private async readWithdrawals(): Promise<Map<string, string | undefined>> {
    const running = await runningReleases(this.dependencies.ledger);
    if (running.length === 0) return new Map();
    const factsOf = await factsOfAll(this.dependencies, running);
    return new Map(running.map((release) => [release.id, whyWithdrawn(release, factsOf(release))]));
  }
}
