// What must be true after any soak run, whatever went wrong during it.
import { isOlder, type RolloutResult } from '../../src/domain/rollout/result.js';
import type { Deploy } from './plan.js';

/** A commit of slipway's, as git's own trailer parser reads it. */
export interface Commit {
  id: string;
  rollout: string;
  step: string;
  /** `added<TAB>removed<TAB>path` for each file. */
  changes: string[];
  /** What the app's file holds afterwards. */
  tag: string;
}

/** As the forge has it. */
export interface PullRequest {
  rollout: string;
  step: string;
  /** Set if it was merged. */
  commit?: string;
  /** Whether it is still open, or its branch still there. */
  isLeftOver: boolean;
  comments: number;
}

export interface Rollout {
  planned: Deploy;
  /** As Temporal gave it. */
  result: RolloutResult;
  inLedger?: RolloutResult;
  historyEvents: number;
}

export interface SoakRecord {
  rollouts: Rollout[];
  /** Oldest first. */
  commits: Commit[];
  pullRequests: PullRequest[];
  lostOutsideCommits: string[];
  /** The tags that a pod was ever ready with. */
  readyTags: Set<string>;
  placesWithSecrets: string[];
}

export const MAX_HISTORY_EVENTS = 300;

/** Each returns true if it holds for this rollout. */
const ROLLOUT_INVARIANTS: Record<string, (rollout: Rollout, record: SoakRecord) => boolean> = {
  'it ends': ({ result }) => result.status !== 'running',
  'the ledger has the same verdict': ({ result, inLedger }) =>
    inLedger?.status === result.status &&
    inLedger.commit === result.commit &&
    inLedger.rollback?.status === result.rollback?.status,
  'no false green': ({ planned, result }, { readyTags }) =>
    result.status !== 'deployed' || (planned.isGood && readyTags.has(`${planned.app} ${planned.tag}`)),
  'no false red': ({ planned, result }) =>
    result.rollback?.status !== 'failed' && (result.status !== 'failed' || !planned.isGood),
  'a bad version fails on evidence': ({ result }) => result.reason?.code !== 'timeout',
  'an outage shorter than its timeout does not end it': ({ result }) =>
    ![result.status, result.rollback?.status].some((status) => status === 'aborted') && result.status !== 'refused',
  'it is cancelled only if asked': ({ planned, result }) =>
    result.status !== 'cancelled' || planned.cancel !== undefined,
  'it is superseded only by a newer rollout': ({ result }, { rollouts }) =>
    result.status !== 'superseded' ||
    rollouts.some((other) => other.result.app === result.app && isOlder(result, other.result)),
  'it has at most one commit, the one that it names': ({ result }, { commits }) =>
    idsOf(commits, result, 'change') === (result.commit ?? ''),
  'it has at most one rollback commit, the one that it names': ({ result }, { commits }) =>
    idsOf(commits, result, 'rollback') === (result.rollback?.commit ?? ''),
  'it is deployed only with its tag in git': ({ planned, result }, { commits }) =>
    result.status !== 'deployed' || commits.some(({ id, tag }) => id === result.commit && tag === planned.tag),
  'a failure is rolled back if asked': ({ planned, result }, { rollouts }) =>
    result.status !== 'failed' ||
    !planned.rollback ||
    result.rollback?.status === 'deployed' ||
    rollouts.some((other) => other.result.app === result.app && isOlder(result, other.result)),
  'each commit changes one line of its own app': ({ planned }, { commits }) =>
    commits.every(
      ({ rollout, changes }) =>
        rollout !== planned.id || changes.join() === `1\t1\tapps/${planned.app}/deployment.yaml`,
    ),
  'it never writes over a newer rollout': ({ result }, { commits, rollouts }) => {
    const newer = rollouts.filter((other) => other.result.app === result.app && isOlder(result, other.result));
    const earlier = commits.slice(0, commits.findLastIndex(({ rollout }) => rollout === result.id) + 1);
    return !earlier.some(({ rollout }) => newer.some(({ planned }) => planned.id === rollout));
  },
  'it has at most one pull request for each step, with at most one comment': ({ result }, { pullRequests }) => {
    const own = pullRequests.filter(({ rollout }) => rollout === result.id);
    return new Set(own.map(({ step }) => step)).size === own.length && own.every(({ comments }) => comments <= 1);
  },
  'it leaves no pull request open, and no branch': ({ result }, { pullRequests }) =>
    !pullRequests.some(({ rollout, isLeftOver }) => rollout === result.id && isLeftOver),
  'its history stays small': ({ historyEvents }) => historyEvents <= MAX_HISTORY_EVENTS,
};

function idsOf(commits: Commit[], { id }: RolloutResult, step: string): string {
  return commits.flatMap((commit) => (commit.rollout === id && commit.step === step ? commit.id : [])).join();
}

/** One line for each thing that went wrong. */
export function violations(record: SoakRecord): string[] {
  return [
    ...record.rollouts.flatMap((rollout) =>
      Object.entries(ROLLOUT_INVARIANTS)
        .filter(([, holds]) => !holds(rollout, record))
        .map(([invariant]) => `${rollout.planned.id} breaks "${invariant}": ${JSON.stringify(rollout.result)}`),
    ),
    ...record.lostOutsideCommits.map((commit) => `The outside commit ${commit} was lost.`),
    ...record.placesWithSecrets.map((place) => `A secret is in ${place}.`),
  ];
}
