// Which rollouts are deployments, and how each one fared.
import { groupBy } from '../common/group-by.js';
import { repositoryOf, splitImage } from '../common/image.js';
import { KIND_TRAITS, kindsWhere } from '../rollout/kinds.js';
import type { RolloutResult } from '../rollout/result.js';
import { versionsRolledBackBy } from '../rollout/rollback.js';

/** The kinds that may write, or show that an app has recovered. */
export const DORA_KINDS = kindsWhere(({ writes, content }) => writes !== 'nothing' || content === 'commit');

/** The little that the figures need of one rollout. Times are epoch milliseconds. */
export interface RolloutFacts {
  id: string;
  app: string;
  startedAt: number;
  /** Set for a deployment. */
  write?: {
    at: number;
    /** Each as `versionKey` gives it, like `rolledBack`. */
    versions: string[];
    /** By its own verdict or its own rollback. */
    hasFailed: boolean;
    leadTimeMs?: number;
  };
  /** The versions that a `slipway rollback`, or a stage that went back, took out. */
  rolledBack?: string[];
  /** When it, or its own rollback, was verified. */
  verifiedAt?: number;
}

export interface Deployment {
  startedAt: number;
  hasFailed: boolean;
  leadTimeMs?: number;
  /** Absent until the app has recovered. */
  recoveryMs?: number;
}

/** Equal for two spellings of one version. */
function versionKey(image: string): string {
  const { tag, digest } = splitImage(image);
  return `${repositoryOf(image)} ${digest ?? tag}`;
}

function hasReachedAppBranch({ kind, commit, status, reason }: RolloutResult): boolean {
  if (commit === undefined) return false;
  if (KIND_TRAITS[kind].writes !== 'own-branch') return true;
  // Under `--branch` only a verdict on the version shows that someone merged it.
  return status === 'deployed' || (status === 'failed' && reason?.code !== 'timeout');
}

function writeOf(rollout: RolloutResult): RolloutFacts['write'] {
  const { status, rollback, timeline, images, previousImages, source, startedAt, finishedAt } = rollout;
  const previous = previousImages.map(versionKey);
  const leadTimeMs = status === 'deployed' ? Date.parse(finishedAt ?? '') - Date.parse(source?.time ?? '') : NaN;
  return {
    at: Date.parse(timeline.find(({ phase }) => phase === 'verifying')?.at ?? startedAt),
    versions: images.map(versionKey).filter((version) => !previous.includes(version)),
    hasFailed: status === 'failed' || rollback?.commit !== undefined,
    // A source from the future has a wrong clock.
    leadTimeMs: leadTimeMs >= 0 ? leadTimeMs : undefined,
  };
}

export function factsOf(rollout: RolloutResult): RolloutFacts {
  const { id, app, kind, status, rollback, unverified, startedAt, finishedAt } = rollout;
  const { isRollback } = KIND_TRAITS[kind];
  const isVerified = !unverified && (status === 'deployed' || rollback?.status === 'deployed');
  return {
    id,
    app,
    startedAt: Date.parse(startedAt),
    write: !isRollback && hasReachedAppBranch(rollout) ? writeOf(rollout) : undefined,
    rolledBack: isRollback ? versionsRolledBackBy(rollout).map(versionKey) : undefined,
    verifiedAt: isVerified && finishedAt ? Date.parse(finishedAt) : undefined,
  };
}

/** For each deployment that a later rollback undid, the index of the first that did. */
function undoingsIn(history: RolloutFacts[]): Map<number, number> {
  const undoings = new Map<number, number>();
  const lastBroughtAt = new Map<string, number>();
  history.forEach(({ write, rolledBack = [] }, index) => {
    for (const version of write?.versions ?? []) lastBroughtAt.set(version, index);
    for (const version of rolledBack) {
      const undone = lastBroughtAt.get(version);
      if (undone !== undefined && !undoings.has(undone)) undoings.set(undone, index);
    }
  });
  return undoings;
}

/** For each rollout, when it or else the first one after it was verified. */
function nextVerifiedTimes(history: RolloutFacts[]): (number | undefined)[] {
  let next: number | undefined;
  return history
    .toReversed()
    .map(({ verifiedAt }) => (next = verifiedAt ?? next))
    .reverse();
}

/** `history` is one app's, oldest first. */
function deploymentsOfApp(history: RolloutFacts[]): Deployment[] {
  const undoings = undoingsIn(history);
  const nextVerified = nextVerifiedTimes(history);
  return history.flatMap(({ startedAt, write }, index) => {
    if (!write) return [];
    const failedAtIndex = write.hasFailed ? index : undoings.get(index);
    const recoveredAt = failedAtIndex === undefined ? undefined : nextVerified[failedAtIndex];
    return {
      startedAt,
      hasFailed: failedAtIndex !== undefined,
      leadTimeMs: write.leadTimeMs,
      recoveryMs: recoveredAt === undefined ? undefined : Math.max(0, recoveredAt - write.at),
    };
  });
}

/** `rollouts` are of any apps, in any order. */
export function deploymentsIn(rollouts: RolloutFacts[]): Deployment[] {
  const oldestFirst = rollouts.toSorted((one, other) => one.startedAt - other.startedAt);
  return [...groupBy(oldestFirst, ({ app }) => app).values()].flatMap(deploymentsOfApp);
}
