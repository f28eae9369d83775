// What needs a person. It is pure: parts/attention-list.ts shows it.
import { DAY } from '../../domain/common/duration.js';
import { type AppRow, otherVersionsOf } from '../../domain/observer/rows.js';
import type { BoardEntry, BoardStage, ServiceBoard } from '../../domain/release/board.js';
import type { ReleaseResult } from '../../domain/release/result.js';
import { KIND_TRAITS } from '../../domain/rollout/kinds.js';
import type { Lock } from '../../domain/rollout/locks.js';
import { isOlder, type RolloutResult } from '../../domain/rollout/result.js';
import { awaitedPullRequest } from '../../domain/rollout/review.js';
import { isCountingWatch } from '../../domain/rollout/rollback.js';
import type { HaltedSynthesizer } from '../../domain/synthesis/overview.js';
import { nameOf } from './components.js';

/** A failure that has left nothing behind is listed for this long. */
const RECENT_MS = DAY;

export interface FailedRollout {
  kind: 'failed-rollout';
  rollout: RolloutResult;
  /** For all that is known, the app still has the version, or is still unhealthy after its rollback. */
  stands: boolean;
  /** A second rollback would go back a version further. */
  isBeingRolledBack: boolean;
}

export type Attention =
  | { kind: 'approval'; service: ServiceBoard; stage: BoardStage; entry: BoardEntry }
  | { kind: 'review'; rollout: RolloutResult }
  | FailedRollout
  | { kind: 'failed-release'; release: ReleaseResult }
  | { kind: 'halt'; halt: HaltedSynthesizer }
  | { kind: 'lock'; lock: Lock };

export interface AttentionFacts {
  services: ServiceBoard[];
  running: RolloutResult[];
  /** Each app's last rollout, if that failed or was aborted. */
  failures: RolloutResult[];
  failedReleases: ReleaseResult[];
  apps: Map<string, AppRow>;
  halted: HaltedSynthesizer[];
  locks: Lock[];
}

const isRecent = ({ startedAt, finishedAt = startedAt }: RolloutResult | ReleaseResult, now: number): boolean =>
  now - Date.parse(finishedAt) < RECENT_MS;

const newestFirst = (one: RolloutResult | ReleaseResult, other: RolloutResult | ReleaseResult): number =>
  isOlder(one, other) ? 1 : -1;

function stillStands({ kind, images, commit, timeline, rollback }: RolloutResult, row: AppRow | undefined): boolean {
  if (rollback?.status === 'deployed') return false;
  const isUnhealthy = row !== undefined && row.health !== 'Healthy';
  if (rollback?.commit || KIND_TRAITS[kind].content !== 'images') return isUnhealthy;
  const wasInGit = commit !== undefined || timeline.some(({ phase }) => phase === 'verifying');
  const present = row?.images ?? [];
  // A watch may name an image that the app never had.
  const own =
    commit || present.length === 0 ? images : images.filter((image) => present.map(nameOf).includes(nameOf(image)));
  return wasInGit && otherVersionsOf({ images: own }, present).length < own.length;
}

export const hasRollbackUnderWay = (app: string, running: RolloutResult[]): boolean =>
  running.some((one) => one.app === app && (KIND_TRAITS[one.kind].isRollback || one.phase === 'rolling-back'));

function failedRollouts({ failures, apps, running }: AttentionFacts, now: number): FailedRollout[] {
  return failures
    .filter((rollout) => rollout.kind !== 'watch' || isCountingWatch(rollout))
    .sort(newestFirst)
    .flatMap((rollout): FailedRollout[] => {
      const row = apps.get(rollout.app);
      const stands = stillStands(rollout, row);
      const isBeingRolledBack = hasRollbackUnderWay(rollout.app, running);
      // An app that Argo CD does not list may have been deleted.
      return (stands && row) || isRecent(rollout, now)
        ? [{ kind: 'failed-rollout', rollout, stands, isBeingRolledBack }]
        : [];
    });
}

/** Those that no newer release has followed into the stage in which they failed. */
function failedReleases({ services, failedReleases: releases }: AttentionFacts, now: number): ReleaseResult[] {
  const onBoard = new Set(services.flatMap(({ stages }) => stages.map(({ latest }) => latest?.id)));
  return releases.filter((release) => onBoard.has(release.id) && isRecent(release, now)).sort(newestFirst);
}

function approvals(services: ServiceBoard[]): Attention[] {
  return services.flatMap((service) =>
    service.stages.flatMap((stage) =>
      stage.waiting
        .filter(({ status }) => status === 'awaiting-approval')
        .map((entry): Attention => ({ kind: 'approval', service, stage, entry })),
    ),
  );
}

/** One list for each kind, the most urgent first, so that many of one kind cannot push another kind off the page. */
export function attentionOf(facts: AttentionFacts, now: number): Attention[][] {
  const releases = failedReleases(facts, now);
  const rollouts = failedRollouts(facts, now);
  const isToldByRelease = ({ release }: RolloutResult): boolean => releases.some(({ id }) => id === release?.id);
  return [
    rollouts.filter(({ stands }) => stands),
    facts.halted.map((halt) => ({ kind: 'halt', halt })),
    approvals(facts.services),
    facts.running.filter(awaitedPullRequest).map((rollout) => ({ kind: 'review', rollout })),
    releases.map((release) => ({ kind: 'failed-release', release })),
    rollouts.filter(({ stands, rollout }) => !stands && !isToldByRelease(rollout)),
    facts.locks.map((lock) => ({ kind: 'lock', lock })),
  ];
}
