// The ways in which a rollout's images get into git.
import { pullRequestUrl } from '../../domain/common/forge-links.js';
import type { Baseline } from '../../domain/judge/baseline.js';
import type { RolloutOptions } from '../../domain/rollout/admission.js';
import { supersededBy } from '../../domain/rollout/claims.js';
import { KIND_TRAITS } from '../../domain/rollout/kinds.js';
import { isAnonymous, type RolloutRequest } from '../../domain/rollout/request.js';
import type { Written } from '../../domain/rollout/write-result.js';
import type { ImageWrite } from '../../writeback/image-update.js';
import { activitiesUntil, localThenRemote } from './activities.js';
import { type Change, type Ended, ended, type ToVerify } from './change.js';
import { commitImages, imageWrite, reportNewImages, supersede, SUPERSEDE_TIMEOUT } from './image-steps.js';
import { supersedesAfterWrite } from './patches.js';
import { pullRequestChange } from './pull-request-change.js';
import type { Run } from './run.js';
import { reportWritten } from './write-to-git.js';

export function imageChange(run: Run, request: RolloutRequest, { pullRequest, timeout }: RolloutOptions): Change {
  if (pullRequest) return pullRequestChange(run, { pullRequest, timeout });
  switch (KIND_TRAITS[run.status.result.kind].writes) {
    case 'app-branch':
      return {
        async write(deadline, baseline) {
          const written = await pushToAppBranch(run, deadline);
          if (written.kind === 'to-verify' && !run.status.result.commit) reportNewImages(run, baseline);
          return written;
        },
        undo: (_, deadline) => pushRollback(run, deadline),
      };
    case 'own-branch':
      return { write: (deadline) => pushToOwnBranch(run, request.branch, deadline) };
    case 'nothing':
      return { write: async (_, baseline) => onlyWatch(run, request, baseline) };
  }
}

function onlyWatch(run: Run, request: RolloutRequest, baseline: Baseline): ToVerify {
  if (isAnonymous(request)) run.status.update({ newImages: [] });
  else reportNewImages(run, baseline);
  return { kind: 'to-verify', images: run.status.result.images };
}

/** `domain/rollout/claims.ts` explains how two rollouts of the same images settle which one wins. */
async function pushToAppBranch(run: Run, deadline: number): Promise<ToVerify | Ended> {
  const { status } = run;
  await status.enterPhase('updating-git');
  const { older, newer } = await localThenRemote(deadline).claimImages(status.result);
  if (newer) return ended(supersededBy(newer));

  if (older.length === 0) return toVerify(run, await commitChange(run, { deadline }));
  const commitOverOlder = supersedesAfterWrite() ? commitThenSupersede : supersedeThenCommit;
  return toVerify(run, await commitOverOlder(run, older, deadline));
}

/** The older rollouts go on until git holds this one's images, since until then it may end without deploying. */
async function commitThenSupersede(run: Run, older: string[], deadline: number): Promise<Written | Ended> {
  const written = await commitChange(run, { deadline });
  if (written.kind === 'ended') return written;
  if (written.change.committed) {
    // An older rollout that is not reached finds the commit before it pushes, or while it verifies.
    await supersede(run, older, Date.now() + SUPERSEDE_TIMEOUT).catch(() => undefined);
    return written;
  }
  // Git held the images already, but an older rollout may be pushing others. Once that has stopped, write them again.
  await supersede(run, older, deadline);
  return commitChange(run, { deadline });
}

/** Only for histories from before `supersedesAfterWrite`. */
async function supersedeThenCommit(run: Run, older: string[], deadline: number): Promise<Written | Ended> {
  const { app, images } = run.status.result;
  await activitiesUntil(deadline).planUpdate(app, images);
  await supersede(run, older, deadline);
  return commitChange(run, { deadline });
}

async function pushToOwnBranch(run: Run, branch: string | undefined, deadline: number): Promise<ToVerify | Ended> {
  const { status } = run;
  await status.enterPhase('updating-git');
  const written = await commitChange(run, { branch, deadline });
  if (written.kind === 'ended') return written;

  const { repoURL, branch: base, committed } = written.change;
  if (committed && branch) status.update({ pullRequest: { branch, base, url: pullRequestUrl(repoURL, base, branch) } });
  // A person's merge may squash the commit, so the judge looks for the images alone.
  return { kind: 'to-verify', images: status.result.images };
}

async function pushRollback(run: Run, deadline: number): Promise<(ToVerify | Ended) & { images: string[] }> {
  const images = await localThenRemote(deadline).chooseUndo(run.status.result);
  const written = await commitImages(run, imageWrite(run, { step: 'rollback', images, deadline }));
  return written.kind === 'ended' ? { ...written, images } : { kind: 'to-verify', images, change: written.change };
}

function toVerify({ status }: Run, written: Written | Ended): ToVerify | Ended {
  if (written.kind === 'ended') return written;
  // After a partial write the commit is not all that Argo CD must see.
  return { kind: 'to-verify', images: status.result.images, change: written.partial ? undefined : written.change };
}

async function commitChange(run: Run, write: Pick<ImageWrite, 'branch' | 'deadline'>): Promise<Written | Ended> {
  const written = await commitImages(
    run,
    imageWrite(run, { ...write, step: 'change', images: run.status.result.images }),
  );
  if (written.kind === 'written') reportWritten(run, written);
  return written;
}
