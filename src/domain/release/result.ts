import { type Evidence, outcomeFor, type ReasonCode, type Source } from '../rollout/result.js';

export const RELEASE_STATUSES = [
  'running',
  'released',
  'planned',
  'failed',
  'aborted',
  'cancelled',
  'superseded',
  'rejected',
  'refused',
] as const;
export type ReleaseStatus = (typeof RELEASE_STATUSES)[number];

export const RELEASE_EXIT_CODES: Record<ReleaseStatus, number> = {
  running: 0,
  released: 0,
  planned: 0,
  failed: 1,
  aborted: 3,
  cancelled: 4,
  superseded: 4,
  rejected: 4,
  refused: 5,
};

export const STAGE_STATUSES = [
  'pending',
  'awaiting-approval',
  'waiting',
  'running',
  'passed',
  'failed',
  'skipped',
] as const;
export type StageStatus = (typeof STAGE_STATUSES)[number];

/** The reasons that only a release has. Any other is that of a stage's rollout. */
export const RELEASE_CODES = ['no-pipeline', 'rejected', 'withdrawn', 'approval-expired'] as const;

export interface ReleaseReason {
  code: ReasonCode | (typeof RELEASE_CODES)[number];
  message: string;
  evidence?: Evidence[];
}

/** A person's approval or rejection of one stage. */
export interface Decision {
  by: string;
  /** Whether a credential proved `by`. */
  verified: boolean;
  at: string;
  reason?: string;
}

export interface StageResult {
  name: string;
  status: StageStatus;
  /** Qualified ids. */
  apps: string[];
  /** The ids of its rollouts, in the order of `apps`, once they have started. */
  rollouts: string[];
  /** The ids of the rollouts that took its apps back after one of them had failed. */
  rollbacks?: string[];
  approvals: Decision[];
  /** Absent for a stage that needs no approval. */
  approvalsNeeded?: number;
  /** When the release ends, unless it has the approvals by then. */
  approveBy?: string;
  rejection?: Decision;
  production?: true;
  /** While it is `waiting`: the lock, or the release that has the stage. */
  waitingFor?: string;
  /** What git held for its apps, of the release's repositories, when the release started. */
  previousImages?: string[];
  /** For a dry run: what each app's rollout would write. */
  diffs?: { app: string; diff: string }[];
  startedAt?: string;
  finishedAt?: string;
}

/** What users see of a release, and what the ledger keeps. Times are ISO 8601. */
export interface ReleaseResult {
  id: string;
  service: string;
  /** Null, and `stages` empty, until a worker has admitted the release. */
  pipeline: string | null;
  status: ReleaseStatus;
  images: string[];
  /** `images`, with the digests that their tags named at the start. Absent if no registry told one. */
  imagesWithDigests?: string[];
  reason: ReleaseReason | null;
  stages: StageResult[];
  author?: string;
  subject?: string;
  source?: Source;
  breakGlass?: string;
  /** The stages that it was asked to leave out. Each is `skipped` once the release gets to it. */
  skip?: string[];
  dryRun?: true;
  cancelledBy?: string;
  cancelReason?: string;
  warnings: string[];
  /** Grows with each change of this result. */
  version: number;
  startedAt: string;
  finishedAt?: string;
}

export interface ReleaseOutcome {
  status: Exclude<ReleaseStatus, 'running'>;
  reason?: ReleaseReason;
}

const STATUS_OF_CODE: Record<(typeof RELEASE_CODES)[number], ReleaseOutcome['status']> = {
  'no-pipeline': 'refused',
  rejected: 'rejected',
  withdrawn: 'cancelled',
  'approval-expired': 'cancelled',
};

const isReleaseCode = (code: string): code is keyof typeof STATUS_OF_CODE => Object.hasOwn(STATUS_OF_CODE, code);

/** The outcome that a reason implies. */
export function releaseOutcomeFor(code: ReleaseReason['code'], message: string, evidence?: Evidence[]): ReleaseOutcome {
  const status = isReleaseCode(code) ? STATUS_OF_CODE[code] : outcomeFor(code, message).status;
  return {
    status: status === 'deployed' ? 'released' : status,
    reason: { code, message, ...(evidence?.length && { evidence }) },
  };
}

export const isWaiting = ({ status }: StageResult): boolean => status === 'awaiting-approval' || status === 'waiting';

/** The stage that a running release is in, or waits for. */
export function currentStage({ stages }: ReleaseResult): StageResult | undefined {
  return stages.find((stage) => stage.status === 'running' || isWaiting(stage));
}

/** A stage that has written nothing is `pending` again, and one that was cut short has `failed`. */
function stageAtEnd(stage: StageResult, finishedAt: string): StageResult {
  if (stage.status !== 'running' && !isWaiting(stage)) return stage;
  const { waitingFor, approveBy, ...rest } = stage;
  return stage.startedAt ? { ...rest, status: 'failed', finishedAt } : { ...rest, status: 'pending' };
}

/** `release`, having come to `outcome` at `now`. */
export function finishedRelease(release: ReleaseResult, outcome: ReleaseOutcome, now: number): ReleaseResult {
  const finishedAt = new Date(now).toISOString();
  return {
    ...release,
    status: outcome.status,
    reason: outcome.reason ?? null,
    stages: release.stages.map((stage) => stageAtEnd(stage, finishedAt)),
    version: release.version + 1,
    finishedAt,
  };
}
