import { ActivityCancellationType, ActivityFailure, ApplicationFailure, CancellationScope } from '@temporalio/workflow';
import type { NotWritten, Written } from '../activities/update-git.js';
import { SECOND } from '../domain/common/duration.js';
import { supersededBy } from '../domain/rollout/claims.js';
import { type Outcome, outcomeFor } from '../domain/rollout/result.js';
import type { ImageWrite } from '../writeback/image-update.js';
import { outcomeOf } from './failures.js';
import { here, promptly, until } from './steps.js';
import type { Tracker } from './tracker.js';

/** A push that began just before the deadline may still finish. */
export const PUSH_OVERTIME = 30 * SECOND;
const SEARCH_TIME = 15 * SECOND;

/** Stops the older rollouts that ask for other versions of these images. Returns an outcome if this one is the older. */
export async function claimImages(tracker: Tracker, deadline: number): Promise<Outcome | undefined> {
  const { id, app, startedAt, images } = tracker.result;
  const { older, newer } = await promptly(deadline, (steps) => steps.claimImages(tracker.result));
  if (newer) return supersededBy(newer);
  if (older.length === 0) return undefined;
  // A rollout that is going to be refused must not take a good one down with it.
  await until(deadline, { summary: 'Check that the images can be written' }).planUpdate(app, images);
  await until(deadline, { summary: `Supersede ${older.length} older` }).supersede(older, {
    id,
    app,
    startedAt,
    images,
  });
  return undefined;
}

/** An activity hears of a cancel only with its next heartbeat, but reads the ledger's mark right before it pushes. */
export async function stoppable<T>(id: string, push: () => Promise<T>): Promise<T> {
  let pushing = true;
  CancellationScope.current().cancelRequested.catch(async () => {
    if (pushing) await CancellationScope.nonCancellable(() => here.markStopping(id)).catch(() => undefined);
  });
  try {
    return await push();
  } finally {
    pushing = false;
  }
}

async function pushOrSearch(order: ImageWrite): Promise<Written | NotWritten> {
  try {
    return await stoppable(order.rollout.id, () =>
      until(order.deadline + PUSH_OVERTIME, {
        cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        summary: `Commit ${order.images[0]}${order.images.length > 1 ? ` and ${order.images.length - 1} more` : ''}`,
      }).updateGit(order),
    );
  } catch (error) {
    if (!(error instanceof ActivityFailure) || (error.cause instanceof ApplicationFailure && error.cause.nonRetryable))
      throw error;
    // A worker may have died between its push and its report.
    const found = await CancellationScope.nonCancellable(() =>
      until(Date.now() + SEARCH_TIME, { heartbeatTimeout: undefined }).findCommit(order),
    ).catch(() => ({ mayHaveLanded: true }));
    return 'change' in found ? found : { ...found, outcome: outcomeOf(error) };
  }
}

/** The git step of a rollout or of its rollback. A cancel waits for a push that is under way. */
export async function writeImages(tracker: Tracker, order: Omit<ImageWrite, 'rollout'>): Promise<Written | Outcome> {
  const { id, app, startedAt, images, kind, author, subject, breakGlass } = tracker.result;
  const reported = await pushOrSearch({
    ...order,
    rollout: { id, app, startedAt, images, kind, author, subject, breakGlass },
  });
  if ('change' in reported) return reported;
  if (reported.mayHaveLanded) {
    tracker.note({
      warnings: [`Git gave no answer to the push, so the commit may have landed: look for ${id} in the branch's log.`],
    });
  }
  const scope = CancellationScope.current();
  if (scope.consideredCancelled) await scope.cancelRequested;
  return (
    reported.outcome ??
    outcomeFor(
      'ledger-unreachable',
      'The ledger does not show this rollout as running, so nothing was pushed: deploy again.',
    )
  );
}
