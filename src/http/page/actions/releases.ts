// Approving, rejecting and cancelling a release.
import { appsIn } from '../../../api/release-scope.js';
import type { Caller } from '../../../auth/caller.js';
import { currentStage, type ReleaseResult, type StageResult } from '../../../domain/release/result.js';
import { fullImages } from '../components.js';
import { type Content, html } from '../html.js';
import { type Action, actionButton, checkbox } from './form.js';
import { mayAct } from './rights.js';

export const mayDecide = (caller: Caller, release: { stages: { apps: string[] }[] }): boolean =>
  mayAct(caller, 'approve', appsIn(release));

/** It names the stage, so that a form that was left open cannot decide on the next one. */
function decision(
  verb: string,
  { id }: ReleaseResult,
  { name }: StageResult,
): Pick<Action, 'key' | 'method' | 'path' | 'fixed' | 'generatedField'> {
  return {
    key: `${verb} ${id} ${name}`,
    method: 'POST',
    path: `releases/${encodeURIComponent(id)}/${verb}`,
    fixed: { stage: name },
    generatedField: 'requestId',
  };
}

export function approveButton(release: ReleaseResult, stage: StageResult): Content {
  const stillNeeded = (stage.approvalsNeeded ?? 1) - stage.approvals.length - 1;
  const effect = stillNeeded > 0 ? `After ${stillNeeded} more, it goes` : 'Once no lock holds it, it goes';
  return actionButton({
    ...decision('approve', release, stage),
    label: 'Approve',
    title: `Approve ${release.service} for ${stage.name}?`,
    body: [fullImages(release.images), html`<p>${effect} to ${stage.apps.join(', ')}.</p>`],
    confirm: `Approve for ${stage.name}`,
    done: 'Your approval has counted.',
    emphasis: 'primary',
  });
}

export function rejectButton(release: ReleaseResult, stage: StageResult): Content {
  return actionButton({
    ...decision('reject', release, stage),
    label: 'Reject',
    title: `Reject ${release.service} for ${stage.name}?`,
    body: [
      fullImages(release.images),
      html`<p>The release ends. Its version stays in the stages that it has passed.</p>`,
    ],
    confirm: 'Reject',
    done: 'The release is rejected.',
    emphasis: 'danger',
  });
}

export function cancelReleaseButton(caller: Caller, release: ReleaseResult): Content {
  const { id, service, status, images } = release;
  const apps = appsIn(release);
  if (status !== 'running' || !(mayAct(caller, 'release', apps) || mayAct(caller, 'deploy', apps))) return undefined;
  const stage = currentStage(release);
  return actionButton({
    key: `cancel-release ${id}`,
    label: 'Cancel',
    title: `Cancel this release of ${service}?`,
    body: [
      fullImages(images),
      html`<p>It enters no further stage. Its version stays wherever it is in git already.</p>`,
    ],
    options: stage?.status === 'running' && checkbox('rollback', `Also roll back ${stage.name}`),
    confirm: 'Cancel the release',
    done: 'The release has been asked to stop.',
    needsRunning: true,
    emphasis: 'danger',
    method: 'POST',
    path: `releases/${encodeURIComponent(id)}/cancel`,
  });
}
