// One stage of a release, from its approval to its rollback.
import { ParentClosePolicy } from '@temporalio/workflow';
import type { AppRollback } from '../../activities/release/choose-rollbacks.js';
import { HOUR } from '../../domain/common/duration.js';
import { endWith, type ReleaseEnd } from '../../domain/release/gate.js';
import type { Stage } from '../../domain/release/pipeline.js';
import type { ReleaseOutcome } from '../../domain/release/result.js';
import {
  cancelWarnings,
  deployRequest,
  mustRunAgain,
  rollbackRequest,
  rollbackWarnings,
  stageVerdict,
  stopsTheOthers,
  warningsOf,
} from '../../domain/release/stage.js';
import type { ReleaseStageRef, RolloutResult } from '../../domain/rollout/result.js';
import { outcomeOfFailure } from '../rollout/failures.js';
import { heartbeating } from './activities.js';
import { newChild, runRollouts } from './rollouts.js';
import type { ReleaseRun } from './run.js';
import { awaitApproval, awaitTurn, checkGate } from './waiting.js';

/** For how long an outage may keep a stage from finding the versions to go back to. */
const CHOOSE_ROLLBACKS_TIMEOUT = HOUR;

/** Undefined once the stage has passed. The next step reports that, so that nobody sees a release between two stages. */
export async function passStage(run: ReleaseRun, stage: Stage, images: string[]): Promise<ReleaseEnd | undefined> {
  const { status, interruptions } = run;
  const notApproved = stage.approval && (await awaitApproval(run, stage.name, stage.approval));
  if (notApproved) return notApproved;

  let deployed: RolloutResult[] = [];
  for (;;) {
    const turn = await awaitTurn(run, stage.name);
    if (turn.kind === 'ended') return turn;
    try {
      const rollouts = [...deployed, ...(await deploy(run, stage, images, deployed))];
      const verdict = stageVerdict(stage, rollouts);
      if (verdict.kind === 'stopped') return await stop(run, stage, rollouts, verdict);
      if (interruptions.outcome && interruptions.rollbackRequested)
        return await stop(run, stage, rollouts, { outcome: interruptions.outcome, needsRollback: true });
      if (verdict.kind === 'passed') break;
      deployed = rollouts.filter((rollout) => !mustRunAgain(rollout));
    } finally {
      turn.leave();
    }
    const notEntered = deployed.length === 0 && { startedAt: undefined, rollouts: [] };
    status.updateStage(stage.name, { status: 'waiting', ...notEntered });
  }
  status.updateStage(stage.name, { status: 'passed', finishedAt: new Date().toISOString() });
  return undefined;
}

function refOf({ status }: ReleaseRun, { name, apps }: Stage): ReleaseStageRef {
  const { id, service } = status.result;
  return { id, service, stage: name, apps };
}

/** Runs a rollout for each app that is not `deployed` yet. */
async function deploy(
  run: ReleaseRun,
  stage: Stage,
  images: string[],
  deployed: RolloutResult[],
): Promise<RolloutResult[]> {
  const { status, interruptions } = run;
  const children = stage.apps
    .filter((app) => !deployed.some((rollout) => rollout.app === app))
    .map((app) => newChild(deployRequest(status.result, stage, app, images), refOf(run, stage)));
  const ids = [...deployed, ...children.map(({ id, request }) => ({ id, app: request.app }))];
  status.updateStage(stage.name, {
    status: 'running',
    waitingFor: undefined,
    startedAt: status.stage(stage.name).startedAt ?? new Date().toISOString(),
    rollouts: stage.apps.flatMap((app) => ids.find((one) => one.app === app)?.id ?? []),
  });

  const theRelease = { author: `the release ${status.result.id}` };
  const rollouts = await runRollouts(run, children, {
    parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    cancelAs: (ended) => interruptions.canceller ?? (ended.some(stopsTheOthers) ? theRelease : undefined),
  });
  status.update({ warnings: rollouts.flatMap(warningsOf) });
  return rollouts;
}

/** Ends a stage that has not passed. */
async function stop(
  run: ReleaseRun,
  stage: Stage,
  rollouts: RolloutResult[],
  { outcome, needsRollback }: { outcome: ReleaseOutcome; needsRollback: boolean },
): Promise<ReleaseEnd> {
  const { status, interruptions } = run;
  const cancelled = outcome.status === 'cancelled' ? interruptions.outcome : undefined;
  if (needsRollback || interruptions.rollbackRequested) await goBack(run, stage, rollouts);
  else status.update({ warnings: rollouts.flatMap(cancelWarnings) });
  if (outcome.status !== 'superseded') return endWith(cancelled ?? outcome);

  // The newer rollout may be a person's rollback.
  const gate = await checkGate(run, stage.name);
  return gate.kind === 'ended' && gate.outcome.status === 'cancelled' ? gate : endWith(outcome);
}

/** Takes back every app that the stage has changed. What goes wrong with that is a warning, beside the stage's reason. */
async function goBack(run: ReleaseRun, stage: Stage, rollouts: RolloutResult[]): Promise<void> {
  const { status, interruptions } = run;
  const cancelsBefore = interruptions.plainCancels;
  const { rollbacks, warnings } = await heartbeating('Choose the versions to go back to', CHOOSE_ROLLBACKS_TIMEOUT)
    .chooseStageRollbacks(rollouts)
    .catch((error: unknown) => ({
      rollbacks: [],
      warnings: [`${stage.name} was not taken back: ${outcomeOfFailure(error).reason?.message}`],
    }));
  status.update({ warnings });

  let toRun: AppRollback[] = rollbacks;
  while (toRun.length > 0) {
    const children = toRun.map(({ app, ...goesBack }) =>
      newChild(rollbackRequest(status.result, stage, app), { ...refOf(run, stage), goesBack }),
    );
    const { rollbacks: earlier = [] } = status.stage(stage.name);
    status.updateStage(stage.name, { rollbacks: [...earlier, ...children.map(({ id }) => id)] });
    const results = await runRollouts(run, children, {
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancelAs: () => (interruptions.plainCancels > cancelsBefore ? interruptions.canceller : undefined),
    });
    status.update({ warnings: results.filter((result) => !mustRunAgain(result)).flatMap(rollbackWarnings) });
    toRun = toRun.filter(({ app }) => results.some((result) => result.app === app && mustRunAgain(result)));
  }
}
