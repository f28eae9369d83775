// Runs a stage's rollouts at once, as children of the release.
import { condition, type ParentClosePolicy, startChild, uuid4 } from '@temporalio/workflow';
import type { Stage } from '../../domain/release/pipeline.js';
import { stageRolloutId } from '../../domain/release/stage.js';
import { queuedResult } from '../../domain/rollout/queued.js';
import type { RolloutRequest } from '../../domain/rollout/request.js';
import { finished, outcomeFor, type ReleaseStageRef, type RolloutResult } from '../../domain/rollout/result.js';
import { rollout } from '../rollout/rollout.js';
import type { Canceller } from './interruptions.js';
import type { ReleaseRun } from './run.js';

export interface Child {
  id: string;
  request: RolloutRequest;
  ref: ReleaseStageRef;
}

interface Supervision {
  /** What becomes of the rollouts if the release is terminated. */
  parentClosePolicy: ParentClosePolicy;
  /** In whose name the rollouts that still run are to be cancelled, if they are. */
  cancelAs(ended: RolloutResult[]): Canceller | undefined;
}

const SUFFIX_LENGTH = 10;

const TERMINATED = outcomeFor(
  'terminated',
  'Its rollout was ended in Temporal, so git may or may not hold the change: "slipway apps" shows what runs.',
);

export function refOf({ status }: ReleaseRun, { name, apps }: Stage): ReleaseStageRef {
  const { id, service } = status.result;
  return { id, service, stage: name, apps };
}

export function newChild(request: RolloutRequest, ref: ReleaseStageRef): Child {
  return { id: stageRolloutId(ref.id, ref.stage, uuid4().slice(-SUFFIX_LENGTH)), request, ref };
}

/** The results, in the order of `children`, once all have ended. The release must have named them in its result. */
export async function runRollouts(
  { status }: ReleaseRun,
  children: Child[],
  { parentClosePolicy, cancelAs }: Supervision,
): Promise<RolloutResult[]> {
  // From here on the ledger keeps other releases out of the stage, even if this one is terminated.
  await status.save();
  const startedAt = new Date();
  const started = await Promise.all(
    children.map(async ({ id, request, ref }) => {
      const staticSummary = `\`${request.app}\` ${ref.goesBack ? 'goes back' : 'is released'} in \`${ref.stage}\``;
      const handle = await startChild(rollout, {
        workflowId: id,
        args: [request, ref],
        parentClosePolicy,
        staticSummary,
      });
      return { handle, queued: queuedResult(id, request, startedAt) };
    }),
  );
  // Only now, so that whoever follows the release finds each rollout that it names.
  status.show();

  const ended: RolloutResult[] = [];
  const results = started.map(async ({ handle, queued }) => {
    const result = await handle.result().catch(() => finished(queued, TERMINATED, Date.now()));
    ended.push(result);
    return result;
  });
  await condition(() => ended.length === children.length || cancelAs(ended) !== undefined);

  const running = started.filter(({ queued }) => !ended.some(({ id }) => id === queued.id));
  // A signal fails if its rollout has just ended.
  await Promise.allSettled(running.map(({ handle }) => handle.signal<[Canceller?]>('cancel', cancelAs(ended))));
  return Promise.all(results);
}
