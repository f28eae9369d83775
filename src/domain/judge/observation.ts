// What the judge is shown, and what it can ask to have done.
import type { Application } from '../common/application.js';
import type { AppView, PodEvent } from '../common/cluster.js';
import type { CheckSchedule, Measurement } from './checks.js';

/**
 * Where a revision lies, seen from the rollout's commit. `later` includes a branch that was rewritten;
 * `replaced` is later with another rendered file; `unknown` means that git did not answer.
 */
export type RevisionPosition = 'earlier' | 'own' | 'later' | 'replaced' | 'unknown';

/** What is known of one Application right now. */
export type AppSnapshot =
  | { kind: 'seen'; view: AppView }
  | { kind: 'gone' }
  /** Not loaded yet, or a watch is down or silent. What was seen before is no evidence now. */
  | { kind: 'unavailable'; why: string };

export interface Observation {
  snapshot: AppSnapshot;
  /** Whether `snapshot` is the answer to `read-app`, and not the cache's. */
  fresh?: boolean;
  /** The Application that holds this one's manifest, under `slipway/write-to`. */
  parent?: Application;
  /** The answers to `locate-revision`. */
  positions?: Record<string, RevisionPosition>;
  /** What the compared revision sets, once git has been asked; `images` is absent if git cannot tell. */
  version?: { images?: string[] };
  /** The answer to the latest `check-window`, and when it was asked. */
  window?: { at: number; closed?: string };
  /** The answer to `check-blocker`: the key of an operation whose version slipway has given up. */
  abandonedOperation?: string;
  /** The answers to `read-events`, by its subject, and when they were asked. Oldest first; empty if they cannot be read. */
  events?: Record<string, { at: number; items: PodEvent[] }>;
  /** The answer to `read-resources`: the images that they name. */
  imagesInResources?: string[];
  /** The keys of those that it could not read. */
  unreadableResources?: string[];
  /** The answer to `read-application-set`: whether the one that owns the app syncs its apps in steps. */
  hasRollingSync?: boolean;
  /** By name, those of the rollout's checks that the configuration file has now. */
  schedules?: Record<string, CheckSchedule>;
  /** By check, the answer to its latest `measure`. */
  measurements?: Record<string, Measurement>;
  /** The error of each kind of action whose latest try failed. */
  failures?: Partial<Record<Action['kind'], string>>;
}

export type Action =
  /** A refresh that anyone asked for within `maxAge` serves as well. */
  | { kind: 'refresh'; hard: boolean; maxAge: number }
  /** Change the type of the pending refresh, so that Argo CD notices it. `JudgeState.did` has recorded this name. */
  | { kind: 'nudge' }
  /** Ask the server for the app, past the cache. */
  | { kind: 'read-app' }
  /** Of a pod by its name, or of a workload by `Kind/name`. */
  | { kind: 'read-events'; of: string }
  /** Read the images in these custom resources, whose keys are joined by commas. */
  | { kind: 'read-resources'; keys: string }
  | { kind: 'read-application-set' }
  /** With `mayBeHead`, find out too whether the branch was rewritten and now ends at this revision. */
  | { kind: 'locate-revision'; revision: string; mayBeHead: boolean }
  /** From now on, observe the compared revision's `version`. */
  | { kind: 'read-version' }
  /** While Argo CD names no revision, observe the `version` at the heads of the app's branches. */
  | { kind: 'read-heads' }
  | { kind: 'check-window'; of: 'auto' | 'manual' }
  | { kind: 'check-blocker'; revision?: string }
  /** What was recorded before `since` is about another version. */
  | { kind: 'measure'; check: string; since: number }
  | { kind: 'sync' }
  | { kind: 'terminate' };

/** Equal for two actions that do the same. */
export const actionKey = (action: Action): string => Object.values(action).join(' ');
