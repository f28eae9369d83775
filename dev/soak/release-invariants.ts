// What must be true of the releases after any soak run. Where git can show it, git is asked, and not the product.
import type { ReleaseResult, StageResult } from '../../src/domain/release/result.js';
import { isOlder, type RolloutResult } from '../../src/domain/rollout/result.js';
import { type Commit, MAX_HISTORY_EVENTS } from './invariants.js';
import { TIMEOUT_SECONDS } from './load.js';
import type { PlayedRelease } from './release-load.js';

export interface RecordedRelease extends PlayedRelease {
  inLedger?: ReleaseResult;
  historyEvents: number;
}

export interface ReleasesRecord {
  releases: RecordedRelease[];
  /** Those that a person asked for. */
  rollbacks: RolloutResult[];
  /** Oldest first within each service's repository. */
  commits: Commit[];
  readyTags: Set<string>;
}

function commitsIn({ commits }: ReleasesRecord, { service }: ReleaseResult, { name }: StageResult): Commit[] {
  return commits.filter(({ changes }) => changes.some((change) => change.includes(`apps/${service}-${name}/`)));
}

/** The stages whose files ever held the release's tag. */
function writtenStages({ planned, result }: RecordedRelease, record: ReleasesRecord): StageResult[] {
  return result.stages.filter((stage) => commitsIn(record, result, stage).some(({ tag }) => tag === planned.tag));
}

/** The same stage in each newer release of the service. */
function inNewerReleases({ releases }: ReleasesRecord, result: ReleaseResult, { name }: StageResult): StageResult[] {
  return releases
    .filter((other) => other.result.service === result.service && isOlder(result, other.result))
    .flatMap((other) => other.result.stages.filter((stage) => stage.name === name));
}

/** Whether a person asked for a rollback of one of its apps after it had started. */
function metRollback({ rollbacks }: ReleasesRecord, result: ReleaseResult): boolean {
  const apps = result.stages.flatMap((stage) => stage.apps);
  return rollbacks.some(
    (rollback) => rollback.status !== 'refused' && apps.includes(rollback.app) && isOlder(result, rollback),
  );
}

function overlap(one: StageResult, other: StageResult): boolean {
  const startsBeforeEndOf = ({ startedAt }: StageResult, { finishedAt }: StageResult): boolean =>
    startedAt !== undefined && (finishedAt === undefined || startedAt < finishedAt);
  return startsBeforeEndOf(one, other) && startsBeforeEndOf(other, one);
}

/** Each returns true if it holds for this release. */
const RELEASE_INVARIANTS: Record<string, (release: RecordedRelease, record: ReleasesRecord) => boolean> = {
  'it ends': ({ result }) => result.status !== 'running',
  'the ledger has the same outcome': ({ result, inLedger }) => inLedger?.status === result.status,
  'no false green': (release, record) =>
    release.result.status !== 'released' ||
    (release.planned.isGood &&
      release.result.stages.every(({ name }) =>
        record.readyTags.has(`${release.result.service}-${name} ${release.planned.tag}`),
      ) &&
      writtenStages(release, record).length === release.result.stages.length),
  'no false red': ({ planned, result }) => result.status !== 'failed' || !planned.isGood,
  'a bad version fails on evidence': ({ result }) => result.reason?.code !== 'timeout',
  'no stage waits out a timeout, also on its way back': ({ result }) =>
    !result.stages.some(
      ({ startedAt = '', finishedAt = '' }) => Date.parse(finishedAt) - Date.parse(startedAt) >= TIMEOUT_SECONDS * 1000,
    ),
  'an outage shorter than its timeout does not end it': ({ result }) =>
    result.status !== 'aborted' && result.status !== 'refused',
  'it is cancelled only if asked, or withdrawn by a rollback': ({ planned, result }, record) =>
    result.status !== 'cancelled' ||
    (result.reason?.code === 'withdrawn' ? metRollback(record, result) : planned.cancel !== undefined),
  'it is superseded only by a newer release or a rollback': ({ result }, record) =>
    result.status !== 'superseded' ||
    metRollback(record, result) ||
    record.releases.some((other) => other.result.service === result.service && isOlder(result, other.result)),
  'a version that failed is taken out of git': ({ planned, result }, record) =>
    result.status !== 'failed' ||
    result.stages.every((stage) => commitsIn(record, result, stage).at(-1)?.tag !== planned.tag),
  'no stage runs two releases at once': ({ result }, record) =>
    result.stages.every((stage) => !inNewerReleases(record, result, stage).some((other) => overlap(stage, other))),
  'no stage goes back to an older release': ({ result }, record) =>
    result.stages.every((stage) => {
      const writers = commitsIn(record, result, stage).map(({ rollout }) => rollout);
      const earlier = writers.slice(0, writers.findLastIndex((id) => stage.rollouts.includes(id)) + 1);
      return !inNewerReleases(record, result, stage).some(({ rollouts }) =>
        rollouts.some((id) => earlier.includes(id)),
      );
    }),
  'no stage is entered before the earlier ones have passed': (release, record) =>
    writtenStages(release, record).every((stage) => {
      const { stages } = release.result;
      return stages.slice(0, stages.indexOf(stage)).every(({ status }) => status === 'passed');
    }),
  'no stage is entered without its approval': (release, record) =>
    (release.planned.decision.action === 'approve' && release.decisionCounted === true) ||
    !writtenStages(release, record).some(({ name }) => name === 'prod'),
  'a decision is recorded once if it counted, and else not': ({ result, decisionCounted = false }) =>
    result.stages.flatMap(({ approvals, rejection }) => (rejection ? [...approvals, rejection] : approvals)).length ===
    Number(decisionCounted),
  'its history stays small': ({ historyEvents }) => historyEvents <= MAX_HISTORY_EVENTS,
};

/** One line for each thing that went wrong. */
export function releaseViolations(record: ReleasesRecord): string[] {
  const ofRollbacks = record.rollbacks
    .filter(({ status }) => ['running', 'aborted', 'failed'].includes(status))
    .map((rollback) => `The rollback ${rollback.id} ended badly: ${JSON.stringify(rollback)}`);
  const ofReleases = record.releases.flatMap((release) =>
    Object.entries(RELEASE_INVARIANTS)
      .filter(([, holds]) => !holds(release, record))
      .map(([invariant]) => `${release.planned.id} breaks "${invariant}": ${JSON.stringify(release.result)}`),
  );
  return [...ofReleases, ...ofRollbacks];
}
