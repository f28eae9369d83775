// Who goes next in a stage.
//
// A release asks `turnOf` while it waits, and once more while it holds the stage's `turn` workflow, of which Temporal
// runs only one at a time. It is saved as `running` before its rollouts start, and so before it gives the turn up.
import { isOlder } from '../rollout/result.js';
import { marksOf } from './board.js';
import { isWaiting, type ReleaseResult, type StageResult } from './result.js';

/** The newest release that has entered or skipped a stage. */
export interface Reached extends Pick<ReleaseResult, 'id' | 'service' | 'startedAt'> {
  stage: string;
}

/** What the ledger holds of one service. */
export interface ServiceState {
  running: ReleaseResult[];
  reached: Reached[];
}

export type Turn = { kind: 'free' } | { kind: 'taken'; by: string } | { kind: 'superseded'; by: string };

/** A newer release that has neither reached the stage nor waits for it supersedes nothing: it may yet fail. */
export function turnOf(
  release: Pick<ReleaseResult, 'id' | 'startedAt' | 'stages'>,
  stage: string,
  { running, reached }: ServiceState,
): Turn {
  const apps = release.stages.find(({ name }) => name === stage)?.apps ?? [];
  // A release keeps its pipeline, so one that started before or after a stage was renamed knows it by another name.
  const isSameStage = (theirs: StageResult): boolean =>
    theirs.name === stage || theirs.apps.some((app) => apps.includes(app));
  const othersWhere = (matches: (theirs: StageResult) => boolean): ReleaseResult[] =>
    running.filter(({ id, stages }) => id !== release.id && stages.some((one) => isSameStage(one) && matches(one)));

  const contenders = [
    ...othersWhere((theirs) => isWaiting(theirs) || marksOf(theirs).includes('reached')),
    ...reached.filter((mark) => mark.stage === stage),
  ];
  const newer = contenders.find((other) => isOlder(release, other));
  if (newer) return { kind: 'superseded', by: newer.id };

  const [holder] = othersWhere(({ status }) => status === 'running');
  return holder ? { kind: 'taken', by: holder.id } : { kind: 'free' };
}
