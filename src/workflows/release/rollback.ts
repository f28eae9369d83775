// Takes a stage's apps back. What goes wrong with that is a warning, beside the stage's reason.
import { condition, ParentClosePolicy } from '@temporalio/workflow';
import type { AppRollback, ChosenRollbacks } from '../../activities/release/choose-rollbacks.js';
import { HOUR } from '../../domain/common/duration.js';
import type { Stage } from '../../domain/release/pipeline.js';
import { mustRunAgain, rollbackRequest, rollbackWarnings } from '../../domain/release/stage.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { outcomeOfFailure } from '../rollout/failures.js';
import { heartbeating } from './activities.js';
import { newChild, refOf, runRollouts } from './rollouts.js';
import type { ReleaseRun } from './run.js';

/** For how long an outage may keep a stage from finding the versions to go back to. */
const CHOOSE_ROLLBACKS_TIMEOUT = HOUR;

/** Takes back every app that the stage has changed. One whose Argo CD or git is unavailable goes after the others. */
export async function goBack(run: ReleaseRun, stage: Stage, rollouts: RolloutResult[]): Promise<void> {
  const { status, interruptions } = run;
  const cancelsBefore = interruptions.plainCancels;
  const isStopped = (): boolean => interruptions.plainCancels > cancelsBefore;

  let remaining = rollouts;
  for (;;) {
    const chosen = await chooseRollbacks(stage, remaining, isStopped);
    if (chosen.kind === 'all') status.update({ warnings: chosen.warnings });
    await runRollbacks(run, stage, chosen.rollbacks, isStopped);
    if (chosen.kind === 'all') return;
    remaining = remaining.filter(({ app }) => !chosen.rollbacks.some((rollback) => rollback.app === app));
  }
}

async function chooseRollbacks(
  stage: Stage,
  rollouts: RolloutResult[],
  isStopped: () => boolean,
): Promise<ChosenRollbacks> {
  function giveUp(why = ''): ChosenRollbacks {
    return { kind: 'all', rollbacks: [], warnings: rollouts.map(({ app }) => `${app} was not taken back: ${why}`) };
  }
  return Promise.race([
    condition(isStopped).then(() => giveUp('A cancel stopped the rollback.')),
    heartbeating('Choose the versions to go back to', CHOOSE_ROLLBACKS_TIMEOUT)
      .chooseStageRollbacks(rollouts, stage.apps)
      .catch((error: unknown) => giveUp(outcomeOfFailure(error).reason?.message)),
  ]);
}

async function runRollbacks(
  run: ReleaseRun,
  stage: Stage,
  rollbacks: AppRollback[],
  isStopped: () => boolean,
): Promise<void> {
  const { status, interruptions } = run;
  let toRun = rollbacks;
  while (toRun.length > 0) {
    const children = toRun.map(({ app, ...goesBack }) =>
      newChild(rollbackRequest(status.result, stage, app), { ...refOf(run, stage), goesBack }),
    );
    const { rollbacks: earlier = [] } = status.stage(stage.name);
    status.updateStage(stage.name, { rollbacks: [...earlier, ...children.map(({ id }) => id)] });
    const results = await runRollouts(run, children, {
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancelAs: () => (isStopped() ? interruptions.canceller : undefined),
    });
    status.update({ warnings: results.filter((result) => !mustRunAgain(result)).flatMap(rollbackWarnings) });
    toRun = toRun.filter(({ app }) => results.some((result) => result.app === app && mustRunAgain(result)));
  }
}
