// One stage of a release, from its approval to its end.
import { ParentClosePolicy } from '@temporalio/workflow';
import { endWith, type ReleaseEnd } from '../../domain/release/gate.js';
import type { Stage } from '../../domain/release/pipeline.js';
import type { ReleaseOutcome } from '../../domain/release/result.js';
import {
  cancelWarnings,
  deployRequest,
  mustRunAgain,
  stageVerdict,
  stopsTheOthers,
  warningsOf,
} from '../../domain/release/stage.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { localThenRemote } from './activities.js';
import { goBack } from './rollback.js';
import { newChild, refOf, runRollouts } from './rollouts.js';
import type { ReleaseRun } from './run.js';
import { awaitApproval, awaitTurn, checkGate } from './waiting.js';

/** Undefined once the stage has passed. The next step reports that, so that nobody sees a release between two stages. */
export async function passStage(run: ReleaseRun, stage: Stage, images: string[]): Promise<ReleaseEnd | undefined> {
  const { status, interruptions } = run;
  const notApproved = stage.approval && (await awaitApproval(run, stage.name, stage.approval));
  if (notApproved) return notApproved;

  let deployed: RolloutResult[] = [];
  for (;;) {
    const turn = await awaitTurn(run, stage.name).catch((error: unknown) => {
      if (!interruptions.outcome) throw error;
      return endWith(interruptions.outcome);
    });
    if (turn.kind === 'ended') {
      status.update({
        warnings: deployed.map(({ app }) => `${app} keeps this version, which the rest of ${stage.name} did not get.`),
      });
      return turn;
    }
    try {
      const rollouts = [...deployed, ...(await deploy(run, stage, images, deployed))];
      const verdict = stageVerdict(stage, rollouts);
      if (verdict.kind === 'stopped') return await stop(run, stage, rollouts, verdict);
      if (interruptions.outcome && interruptions.rollbackRequested)
        return await stop(run, stage, rollouts, { outcome: interruptions.outcome, needsRollback: true });
      if (verdict.kind === 'passed') {
        const undone = await findUndone(stage, rollouts);
        if (undone) return endWith(undone);
        break;
      }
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

/** An app that was done early may have been rolled back or replaced while the others went on. */
async function findUndone({ name }: Stage, rollouts: RolloutResult[]): Promise<ReleaseOutcome | undefined> {
  if (rollouts.length === 1) return undefined;
  return localThenRemote((activities) => activities.findUndoneApp(name, rollouts));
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
