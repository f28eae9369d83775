// Which release is in each stage of each service, and which wait.
import { groupBy } from '../common/group-by.js';
import { isOlder } from '../rollout/result.js';
import { isWaiting, type ReleaseResult, type StageResult, type StageStatus } from './result.js';

/** How far a release has got with a stage. It has `reached` one that it has entered or skipped. */
export type StageMark = 'reached' | 'entered' | 'passed';

export function marksOf({ status, startedAt }: StageResult): StageMark[] {
  if (status === 'passed') return ['reached', 'entered', 'passed'];
  if (startedAt) return ['reached', 'entered'];
  return status === 'skipped' ? ['reached'] : [];
}

/** One release in one stage. */
export interface BoardEntry {
  id: string;
  images: string[];
  /** Of the stage, not of the release. */
  status: StageStatus;
  author?: string;
  subject?: string;
  waitingFor?: string;
  /** How many it has, for a stage that needs `approvalsNeeded`. */
  approvals?: number;
  approvalsNeeded?: number;
  /** When it entered the stage, and left it. */
  startedAt?: string;
  finishedAt?: string;
}

export interface BoardStage {
  name: string;
  apps: string[];
  production?: true;
  /** The newest release that has passed the stage. A later `deploy` or `rollback` of its apps does not show here. */
  passed?: BoardEntry;
  /** A newer one that runs in the stage now, or has failed there. */
  latest?: BoardEntry;
  /** Newest first. */
  waiting: BoardEntry[];
}

export interface ServiceBoard {
  service: string;
  /** That of the newest release, whose stages these are. A stage that an older release still waits for follows them. */
  pipeline: string;
  stages: BoardStage[];
}

function entryOf({ id, images, author, subject }: ReleaseResult, stage: StageResult): BoardEntry {
  const { status, waitingFor, approvalsNeeded, startedAt, finishedAt } = stage;
  const approvals = approvalsNeeded && stage.approvals.length;
  return { id, images, status, author, subject, waitingFor, approvals, approvalsNeeded, startedAt, finishedAt };
}

function boardStage({ name, apps, production }: StageResult, releases: ReleaseResult[]): BoardStage {
  const entriesWhere = (matches: (stage: StageResult) => boolean): BoardEntry[] =>
    releases.flatMap((release) =>
      release.stages.filter((stage) => stage.name === name && matches(stage)).map((stage) => entryOf(release, stage)),
    );
  const [passed] = entriesWhere(({ status }) => status === 'passed');
  const [entered] = entriesWhere((stage) => stage.startedAt !== undefined && !isWaiting(stage));
  const latest = entered?.status === 'passed' ? undefined : entered;
  return { name, apps, production, passed, latest, waiting: entriesWhere(isWaiting) };
}

function serviceBoard(releases: ReleaseResult[]): ServiceBoard[] {
  const [newest] = releases;
  if (!newest?.pipeline) return [];
  const inUse = releases.flatMap(({ stages }) => stages.filter((one) => one.status === 'running' || isWaiting(one)));
  const stages = [...newest.stages, ...inUse].filter(
    (stage, index, all) => all.findIndex(({ name }) => name === stage.name) === index,
  );
  const { service, pipeline } = newest;
  return [{ service, pipeline, stages: stages.map((stage) => boardStage(stage, releases)) }];
}

/** `releases` are the running ones, and those that last entered or passed each stage. Sorted by service. */
export function boardOf(releases: ReleaseResult[]): ServiceBoard[] {
  const newestFirst = releases
    .filter(({ pipeline, dryRun }) => pipeline !== null && !dryRun)
    .sort((one, other) => (isOlder(one, other) ? 1 : -1));
  return [...groupBy(newestFirst, ({ service }) => service).values()]
    .flatMap(serviceBoard)
    .sort((one, other) => (one.service < other.service ? -1 : 1));
}
