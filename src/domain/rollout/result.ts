export const STATUSES = [
  'running',
  'deployed',
  'planned',
  'failed',
  'aborted',
  'cancelled',
  'superseded',
  'refused',
] as const;
export type Status = (typeof STATUSES)[number];

export const PHASES = [
  'queued',
  'admitting',
  'updating-git',
  'awaiting-merge',
  'verifying',
  'soaking',
  'rolling-back',
  'done',
] as const;
export type Phase = (typeof PHASES)[number];

export const FAILED_CODES = [
  'crash-loop',
  'oom-killed',
  'probe-failed',
  'image-pull',
  'config-error',
  'sync-failed',
  'manifest-error',
  'degraded',
  'not-applied',
  'check-failed',
  'timeout',
] as const;
export const ABORTED_CODES = [
  'argo-unreachable',
  'git-unreachable',
  'git-rejected',
  'registry-unreachable',
  'check-inconclusive',
  'newer-rollout-pending',
  'no-worker',
  'temporal-unreachable',
  'ledger-unreachable',
  'app-deleted',
  'terminated',
  'internal-error',
] as const;
export const REFUSED_CODES = [
  'app-not-found',
  'not-managed',
  'locked',
  'blocked',
  'invalid-request',
  'image-not-found',
  'image-missing',
  'needs-approval',
  'cannot-write',
] as const;
export const CANCELLED_CODES = ['cancelled', 'pull-request-closed', 'merge-timeout'] as const;
export type FailedCode = (typeof FAILED_CODES)[number];
export type AbortedCode = (typeof ABORTED_CODES)[number];
export type RefusedCode = (typeof REFUSED_CODES)[number];
export type ReasonCode = FailedCode | AbortedCode | RefusedCode | (typeof CANCELLED_CODES)[number] | 'superseded';

export const EXIT_CODES: Record<Status | 'usage', number> = {
  running: 0,
  deployed: 0,
  planned: 0,
  failed: 1,
  usage: 2,
  aborted: 3,
  cancelled: 4,
  superseded: 4,
  refused: 5,
};

export type ExitStage = 'before-health-check-timeout' | 'health-check-timeout' | 'after-health-check-timeout';

export interface Evidence {
  /** `Kind/name` of a workload, hook or other resource. */
  resource?: string;
  pod?: string;
  container?: string;
  restarts?: number;
  exitCode?: number;
  stage?: ExitStage;
  message?: string;
  /** A crashed container's last lines, only under `slipway/show-logs`. */
  logs?: string[];
}

export interface Reason {
  code: ReasonCode;
  message: string;
  evidence?: Evidence[];
}

/** How a rollout, or its rollback, ended. */
export interface Outcome {
  status: Exclude<Status, 'running'>;
  reason?: Reason;
}

/** Under `--branch` it has only `branch`, `base` and a `url` at which a person can open the pull request. */
export interface PullRequestInfo {
  branch: string;
  base: string;
  url?: string;
  number?: number;
  state?: 'open' | 'merged' | 'closed';
  /** The forge's user names. */
  approvedBy?: string[];
}

/** The stage of a release that a rollout belongs to. */
export interface ReleaseStageRef {
  id: string;
  stage: string;
  /** For a check's substitutions. */
  service?: string;
  /** The qualified ids of all the stage's apps, which may share a file. */
  apps: string[];
  /** Set on a rollout that takes the stage's app back after another has failed. The release has chosen the images. */
  goesBack?: { from: string[]; to: string[] };
}

export interface RollbackResult extends Outcome {
  images?: string[];
  commit?: string;
  pullRequest?: PullRequestInfo;
}

/** `restore` is `slipway rollback`, and `plan` a dry run. `KIND_TRAITS` says what each kind does. */
export const KINDS = ['deploy', 'watch', 'branch', 'restore', 'plan', 'synthesis', 'verify'] as const;
export type RolloutKind = (typeof KINDS)[number];

/** Where a version was built from. */
export interface Source {
  commit?: string;
  /** That commit's time, ISO 8601. */
  time?: string;
  /** The CI run. */
  url?: string;
}

/** What took a rollout's version away after it had ended. */
export interface UndoneBy {
  how: 'rolled-back' | 'replaced';
  /** The later rollout. Absent, like `at`, if the change was made without slipway. */
  id?: string;
  at?: string;
  /** What took the version's place. */
  images: string[];
}

/** What users see of a rollout, and what the ledger keeps. Times are ISO 8601. */
export interface RolloutResult {
  id: string;
  /** `namespace/name`; as it was asked for until a worker has admitted the rollout. */
  app: string;
  kind: RolloutKind;
  status: Status;
  phase: Phase;
  author?: string;
  /** Who started the rollout, as their credential proved. */
  subject?: string;
  /** argo-watcher's label for a task. */
  project?: string;
  images: string[];
  previousImages: string[];
  source?: Source;
  /** The commit that `slipway verify` judges; as it was asked for until a worker has found it. */
  revision?: string;
  /** For a rollout that made no commit: those of `images` that the app did not have when it began. Empty without a credential. */
  newImages?: string[];
  /** The versions that `slipway rollback --block` blocked. */
  blocked?: string[];
  /** Why a person asked for this rollback. */
  rollbackReason?: string;
  cancelledBy?: string;
  cancelReason?: string;
  cancelledAt?: string;
  /** Never stored: it is worked out when one finished rollout is read. */
  undoneBy?: UndoneBy;
  commit?: string;
  /** Where `commit` or `revision` is, without credentials. */
  repository?: string;
  /** Set when the edit went to a branch of its own, to be merged. */
  pullRequest?: PullRequestInfo;
  /** While a rollback's own pull request is open. It then moves into `rollback`. */
  rollbackPullRequest?: PullRequestInfo;
  release?: ReleaseStageRef;
  diff?: string;
  /** For a write of images: whether a render of the app proved the edit. */
  rendered?: boolean;
  whyNotRendered?: string;
  /** For a dry run that rendered: each resource that names a requested or moved image, with those images. */
  workloads?: { resource: string; images: string[] }[];
  breakGlass?: string;
  /** Set under `argo-watcher/fire-and-forget`, where `deployed` rests on no evidence. */
  unverified?: true;
  /** While the rollout runs: "1 of 3 new pods ready". */
  waitingFor?: string;
  reason?: Reason;
  warnings: string[];
  rollback?: RollbackResult;
  /** Each phase that the rollout entered. It only grows. */
  timeline: { phase: Phase; at: string }[];
  startedAt: string;
  finishedAt?: string;
}

const STATUS_OF_CODE: [readonly ReasonCode[], Outcome['status']][] = [
  [ABORTED_CODES, 'aborted'],
  [REFUSED_CODES, 'refused'],
  [CANCELLED_CODES, 'cancelled'],
  [['superseded'], 'superseded'],
];

/** The outcome that a reason implies. */
export function outcomeFor(code: ReasonCode, message: string, evidence?: Evidence[]): Outcome {
  const status = STATUS_OF_CODE.find(([codes]) => codes.includes(code))?.[1] ?? 'failed';
  return { status, reason: { code, message, ...(evidence?.length && { evidence }) } };
}

/** `result`, having entered `phase` at `now`. */
export function entered(result: RolloutResult, phase: Phase, now: number): RolloutResult {
  return { ...result, phase, timeline: [...result.timeline, { phase, at: new Date(now).toISOString() }] };
}

/** `result`, having come to `outcome` at `now`. */
export function finished(result: RolloutResult, outcome: Outcome, now: number): RolloutResult {
  const { waitingFor, ...rest } = entered(result, 'done', now);
  return { ...rest, ...outcome, finishedAt: new Date(now).toISOString() };
}

/** `result` without pods' logs, for readers who may not see them. */
export function withoutLogs(result: RolloutResult): RolloutResult {
  function withoutEvidenceLogs<T extends { reason?: Reason }>(outcome: T): T {
    const evidence = outcome.reason?.evidence?.map(({ logs, ...rest }) => rest);
    return evidence ? { ...outcome, reason: { ...outcome.reason, evidence } } : outcome;
  }
  return { ...withoutEvidenceLogs(result), ...(result.rollback && { rollback: withoutEvidenceLogs(result.rollback) }) };
}

/** Rollouts are ordered by Temporal's start time, then by id. */
export function isOlder(
  one: Pick<RolloutResult, 'id' | 'startedAt'>,
  other: Pick<RolloutResult, 'id' | 'startedAt'>,
): boolean {
  return one.startedAt === other.startedAt ? one.id < other.id : one.startedAt < other.startedAt;
}
