// What the judge remembers between two observations. It is stored in heartbeats and histories, so its fields keep their names.
import type { Measurement } from './checks.js';

/** A request that Argo CD compare the app again. */
export interface RefreshRequest {
  at: number;
  hard: boolean;
  /** The app's latest comparison when the request was made. */
  reconciledAt?: string;
  /** Whether the refresh annotation has been seen since. */
  pending?: boolean;
}

export interface RefreshState {
  firstAskedAt?: number;
  /** The request that Argo CD has yet to answer. */
  open?: RefreshRequest;
  /** Urgent requests in a row, for the backoff. */
  tries: number;
  /** When the latest request that Argo CD has answered was made. */
  answered?: number;
  answeredHard?: number;
  /** When slipway saw that answer. */
  answerSeenAt?: number;
  /** The type of a pending refresh has been switched. Histories have recorded this name. */
  nudged?: true;
}

/** Each is set once it has been true, and stays set. */
export interface Milestones {
  /** Argo CD compared a revision that has the change. */
  arrived?: true;
  /** The workloads had the change. */
  applied?: true;
  /** Every image was in a template that slipway could read. */
  templated?: true;
  /** The change's own sync succeeded. */
  synced?: true;
  /** A soak began. */
  soak?: true;
}

export interface Soak {
  since: number;
  /** The restarts of the version's containers so far. */
  restarts: number;
}

/** The version's pods since the first soak began. */
export interface SoakedPods {
  /** Short ids of those that run now. */
  ids: string[];
  /** How many were deleted while their workload still wanted them. */
  deleted: number;
}

/** A workload without a requested image whose pod template the change's sync altered. */
export interface AlteredWorkload {
  /** Identifies the template that the sync gave it. */
  template: string;
  /** Whether that sync was of the rollout's own commit, and not of a later one. */
  byOwnCommit: boolean;
}

/** A Job as it was last seen. `failing` has a failed pod, and may yet complete. */
export interface SeenJob {
  images: string[];
  state: 'running' | 'failing' | 'failed' | 'complete';
  message?: string;
  /** Whether Kubernetes deletes it once it has ended. */
  expires?: boolean;
}

export interface CheckRecord {
  latest?: Measurement;
  /** Since the last pass. */
  breaches: number;
  /** What the latest of those breaches found. */
  values: string[];
}

export interface ChecksState {
  /** When the verdict's conditions first held. */
  since: number;
  /** Since when they have been seen to hold without a break, and since when nothing but the checks has been missing. */
  unbroken?: { since: number; finalSince?: number };
  byName: Record<string, CheckRecord>;
}

/** Times are epoch milliseconds. */
export interface JudgeState {
  /** By condition, since when it has held without a break. */
  since: Record<string, number>;
  /** By repeated action, when it was last due. */
  did: Record<string, number>;
  refresh: RefreshState;
  reached: Milestones;
  /** The soak under way. */
  soak?: Soak;
  soakedPods?: SoakedPods;
  checks?: ChecksState;
  /** By workload key. A later sync replaces Argo CD's record of the one that altered them. */
  altered?: Record<string, AlteredWorkload>;
  /** By workload key, the template for which Flagger was last seen running an analysis. */
  analysed?: Record<string, string>;
  /** By workload key. */
  jobs?: Record<string, SeenJob>;
  /** When the sync began that applied the change without its hooks, for as long as no full one has followed. */
  partialSyncAt?: string;
  /** By workload key, the images as they were applied, where admission rewrote them in that template. */
  rewritten?: Record<string, { template: string; images: string[] }>;
  /** The sync that slipway last started, and the key of the operation that the app showed then. */
  sync?: { revision: string; after: string; at: number };
  /** No timeout before this time, for a worker that has only just taken over. */
  patientUntil?: number;
}

export const INITIAL_STATE: JudgeState = { since: {}, did: {}, refresh: { tries: 0 }, reached: {} };

/** Without what holds only for as long as somebody watches: the soak, and the checks' final measurements. */
export function afterGap<State extends JudgeState>(state: State): State {
  const { soak, checks, ...kept } = state;
  return { ...kept, ...(checks && { checks: { since: checks.since, byName: checks.byName } }) } as State;
}
