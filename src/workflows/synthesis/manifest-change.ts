// How a Composition's rendered manifests get into git.
import type { ManifestWrite } from '../../activities/synthesis/synthesize.js';
import type { WriteStep } from '../../domain/rollout/claims.js';
import { notWritten, type RecordedWriteResult, type Written } from '../../domain/rollout/write-result.js';
import type { SynthesisRef } from '../../domain/synthesis/resources.js';
import type { Activities } from '../rollout/activities.js';
import type { Change, Ended, ToVerify } from '../rollout/change.js';
import { synthesisFindsLostCommit, synthesisRollbackMarksStopping } from '../rollout/patches.js';
import type { Run } from '../rollout/run.js';
import { reportWritten, writeToGit } from '../rollout/write-to-git.js';

export interface SynthesisInput extends SynthesisRef {
  app: string;
}

export function manifestChange(run: Run, input: SynthesisInput): Change {
  const { startedAt } = run.status.result;
  return {
    write: (deadline) => renderAndCommit(run, { ...input, startedAt, deadline }),
    undo: (written, deadline) => restoreLastDeployed(run, { ...input, startedAt, deadline }, written),
  };
}

async function renderAndCommit(run: Run, write: ManifestWrite): Promise<ToVerify | Ended> {
  await run.status.enterPhase('updating-git');
  const written = await writeToGit(run, {
    summary: `Render and commit ${write.composition}`,
    deadline: write.deadline,
    push: (activities) => activities.renderAndCommit(write),
    findCommit: (activities) => findCommit(activities, write, 'change'),
  });
  if (written.kind === 'ended') return written;
  reportWritten(run, written);
  run.status.update({ images: written.images ?? [] });
  return toVerify(written);
}

/** `change.commit` may be an earlier synthesis's, whose output this one found in git and must now roll back. */
async function restoreLastDeployed(run: Run, write: ManifestWrite, { change }: ToVerify): Promise<ToVerify | Ended> {
  if (!change) throw new Error('A synthesis is always verified against a commit.');
  const written = await writeToGit(run, {
    summary: 'Restore the last deployed output',
    deadline: write.deadline,
    push: (activities) => activities.restoreManifests(write, change.commit),
    findCommit: (activities) => findCommit(activities, write, 'rollback'),
    marksStopping: synthesisRollbackMarksStopping(),
  });
  return written.kind === 'ended' ? written : toVerify(written);
}

async function findCommit(activities: Activities, write: ManifestWrite, step: WriteStep): Promise<RecordedWriteResult> {
  return synthesisFindsLostCommit() ? activities.findManifestsCommit(write, step) : notWritten(undefined);
}

function toVerify({ images = [], change, file }: Written): ToVerify {
  return { kind: 'to-verify', images, change, file };
}
