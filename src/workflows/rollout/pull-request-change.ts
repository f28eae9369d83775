// Images that reach the app's branch through a pull request. `domain/rollout/claims.ts` says what that means for other rollouts.
import { workflowInfo } from '@temporalio/workflow';
import { supersededBy } from '../../domain/rollout/claims.js';
import { pullRequestBranch } from '../../domain/rollout/pull-request.js';
import type { ImageWrite } from '../../writeback/image-update.js';
import { localThenRemote } from './activities.js';
import { type Change, type Ended, ended, type ToVerify, type Undone } from './change.js';
import { commitImages, imageWrite, reportNewImages, supersede, SUPERSEDE_TIMEOUT } from './image-steps.js';
import { type PushedBranch, review } from './review.js';
import type { Run } from './run.js';
import { reportWritten } from './write-to-git.js';

type Attempt = Pick<PushedBranch, 'options' | 'baseline'> & { deadline: number };

export function pullRequestChange(run: Run, options: PushedBranch['options']): Change {
  return {
    async write(deadline, baseline) {
      const written = await proposeChange(run, { options, deadline, baseline });
      if (written.kind === 'to-verify' && !run.status.result.commit)
        reportNewImages(run, written.since?.baseline ?? baseline);
      return written;
    },
    undo: (_, deadline, baseline) => proposeRollback(run, { options, deadline, baseline }),
  };
}

function branchWrite(run: Run, fields: Pick<ImageWrite, 'step' | 'images' | 'deadline'>): PushedBranch['write'] {
  const branch = pullRequestBranch(run.status.result, workflowInfo().firstExecutionRunId, fields.step);
  return imageWrite(run, { ...fields, branch, pullRequest: {} });
}

async function proposeChange(run: Run, { options, deadline, baseline }: Attempt): Promise<ToVerify | Ended> {
  const { status } = run;
  await status.enterPhase('updating-git');
  const { older, newer } = await localThenRemote(deadline).claimImages(status.result);
  if (newer) return ended(supersededBy(newer));

  const { images } = status.result;
  const write = branchWrite(run, { step: 'change', images, deadline });
  let written = await commitImages(run, write);
  if (written.kind === 'written' && !written.change.committed && older.length > 0) {
    // Git held the images already, but an older rollout may be about to replace them. Once that has stopped, look again.
    await supersede(run, older, deadline);
    written = await commitImages(run, write);
  }
  if (written.kind === 'ended') return written;
  // The result's `commit` is only ever one of the app's branch.
  reportWritten(run, { ...written, change: { ...written.change, committed: false } });
  if (!written.change.committed)
    return { kind: 'to-verify', images, change: written.partial ? undefined : written.change };

  const reviewed = await review(run, { write, written, options, baseline });
  status.update({ pullRequest: reviewed.pullRequest });
  if (reviewed.kind === 'ended') return ended(reviewed.outcome);
  const { change, previousImages, isPartial } = reviewed;
  status.update({ previousImages, ...(change && { commit: change.commit, repository: change.repoURL }) });
  await supersedeRemaining(run).catch(() => undefined);
  // After a partial write the commit is not all that Argo CD must see.
  return { ...reviewed, change: isPartial ? undefined : change };
}

/** The older rollouts that went on verifying or rolling back during the review. One that is not reached finds the commit. */
async function supersedeRemaining(run: Run): Promise<void> {
  const deadline = Date.now() + SUPERSEDE_TIMEOUT;
  const { older } = await localThenRemote(deadline).claimImages(run.status.result);
  if (older.length > 0) await supersede(run, older, deadline);
}

async function proposeRollback(run: Run, { options, deadline, baseline }: Attempt): Promise<Undone> {
  const { status } = run;
  const images = await localThenRemote(deadline).chooseUndo(status.result);
  const write = branchWrite(run, { step: 'rollback', images, deadline });
  const written = await commitImages(run, write);
  if (written.kind === 'ended') return { ...written, images };
  if (!written.change.committed) return { kind: 'to-verify', images, change: written.change };

  const reviewed = await review(run, { write, written, options, baseline });
  await status.publish({ rollbackPullRequest: undefined });
  return { ...reviewed, images };
}
