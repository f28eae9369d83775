import type { Application } from '../common/application.js';
import type { AppView, PodEvent } from '../common/cluster.js';
import type { Evidence, Outcome, ReasonCode } from '../rollout/result.js';
import type { Verdict } from './expectation.js';

/**
 * Where a revision lies, seen from the rollout's commit. `later` includes a branch that was rewritten;
 * `replaced` is later with another rendered file; `unknown` means that git did not answer.
 */
export type Standing = 'earlier' | 'own' | 'later' | 'replaced' | 'unknown';

/** A request that Argo CD compare the app again. */
export interface Ask {
  at: number;
  hard: boolean;
  /** The comparison that was the latest then. */
  reconciledAt?: string;
  /** Whether the refresh annotation has been seen since. */
  pending?: boolean;
}

/** All that the judge remembers between two observations. JSON; times are epoch milliseconds. */
export interface Clocks {
  /** Since when each condition has held without a break. */
  since: Record<string, number>;
  /** When each repeated action was last due. */
  did: Record<string, number>;
  refresh: {
    firstAskedAt?: number;
    open?: Ask;
    /** Requests in a row that have not yet brought what was wanted. */
    tries: number;
    /** When the latest request that Argo CD has answered was made. */
    answered?: number;
    answeredHard?: number;
    nudged?: true;
  };
  /**
   * What has been true at some time: Argo CD knew the change, the workloads had it, slipway saw every image in their
   * templates, its sync succeeded, the soak began.
   */
  reached: { arrived?: true; applied?: true; templated?: true; synced?: true; soak?: true };
  /** The soak under way, and the version's restarts when it began. */
  soak?: { since: number; restarts: number };
  /** The sync that slipway last started, and the operation that the app showed then. */
  sync?: { revision: string; after: string; at: number };
  /** No timeout before this time, for a worker that has only just taken over. */
  patientUntil?: number;
}

export interface Observation {
  clocks: Clocks;
  sighting: { kind: 'seen'; view: AppView } | { kind: 'gone' } | { kind: 'unavailable'; why: string };
  /** Whether the sighting is the answer to a `look`, and not the cache's. */
  fresh?: boolean;
  /** The Application that holds this one's manifest, under `slipway/write-to`. */
  parent?: Application;
  /** The answers to `place`. */
  standings?: Record<string, Standing>;
  /** What the compared revision sets, once git has been asked; `images` is absent if git cannot tell. */
  version?: { images?: string[] };
  /** The answer to the latest `check-window`, and when it was asked. */
  window?: { at: number; closed?: string };
  /** The answer to `check-blocker`: the operation whose version slipway has ended. */
  endedOperation?: string;
  /** By pod name. They only sharpen a verdict's code and evidence. */
  events?: Record<string, PodEvent[]>;
  /** The error of each kind of action whose latest try failed. */
  failures?: Partial<Record<Action['kind'], string>>;
}

export type Action =
  /** A refresh that anyone asked for within `maxAge` serves as well. */
  | { kind: 'refresh'; hard: boolean; maxAge: number }
  /** Change the type of the pending refresh, so that Argo CD notices it. */
  | { kind: 'nudge' }
  | { kind: 'look' }
  /** With `mayBeHead`, find out too whether the branch was rewritten and now ends at this revision. */
  | { kind: 'place'; revision: string; mayBeHead: boolean }
  /** From now on, observe the compared revision's `version`. */
  | { kind: 'read-version' }
  /** While Argo CD names no revision, observe the `version` at the heads of the app's branches. */
  | { kind: 'read-heads' }
  | { kind: 'check-window'; of: 'auto' | 'manual' }
  | { kind: 'check-blocker'; revision?: string }
  | { kind: 'sync' }
  | { kind: 'terminate' };

/** Something that is still missing. */
export interface Wait {
  /** Completes "waiting for: …". */
  text: string;
  evidence?: Evidence[];
  /** What it comes to at the deadline, if not `timeout`. */
  code?: ReasonCode;
  /** Read from the workloads themselves, so it is true even if Argo CD's controller has stopped. */
  firstHand?: boolean;
  /** Only time is missing. A soak that is under way may end after the deadline. */
  soaking?: boolean;
}

/** Everything holds, but for these. */
export interface Pass {
  warnings: string[];
}
export type Finding = Outcome | Wait | Pass;

export const isOutcome = (finding: Finding): finding is Outcome => 'status' in finding;
export const isWait = (finding: Finding): finding is Wait => 'text' in finding;

export type Ruling =
  | { kind: 'verdict'; judgement: Verdict }
  /** Judge again when the observation changes, or at `wakeAt`. */
  | { kind: 'waiting'; waitingFor: string; actions: Action[]; wakeAt: number; clocks: Clocks };
