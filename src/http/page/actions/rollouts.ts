// Cancelling a rollout, and rolling an app back.
import type { Caller } from '../../../auth/caller.js';
import { KIND_TRAITS } from '../../../domain/rollout/kinds.js';
import type { RolloutResult } from '../../../domain/rollout/result.js';
import { fullImages } from '../components.js';
import { type Content, html } from '../html.js';
import { type Action, actionButton, checkbox } from './form.js';
import { mayAct } from './rights.js';

const REASON_FIELD = 'restore.reason';

export function cancelButton(caller: Caller, { id, app, kind, status, images, release }: RolloutResult): Content {
  if (status !== 'running' || !mayAct(caller, 'deploy', [app])) return undefined;
  const { writes, isRollback } = KIND_TRAITS[kind];
  const changesGit = writes === 'app-branch';
  return actionButton({
    key: `cancel ${id}`,
    label: 'Cancel',
    title: `Cancel this ${isRollback ? 'rollback' : 'rollout'} of ${app}?`,
    body: [
      fullImages(images),
      changesGit &&
        html`<p>A cancel does not stop Argo CD: a version that is in git already still ships, unverified.</p>`,
      release && html`<p>Its release ${release.id} ends too.</p>`,
    ],
    options: changesGit && !isRollback && checkbox('rollback', 'Also roll back, if git was changed'),
    confirm: 'Cancel the rollout',
    done: 'The rollout has been asked to stop.',
    needsRunning: true,
    emphasis: 'danger',
    method: 'POST',
    path: `rollouts/${encodeURIComponent(id)}/cancel`,
  });
}

function rollback(caller: Caller, action: Pick<Action, 'key' | 'label' | 'title' | 'body' | 'fixed'>): Content {
  // A block holds in every app.
  const mayBlock = mayAct(caller, 'lock', 'all');
  return actionButton({
    ...action,
    body: [action.body, html`<p>It passes locks, and ends the releases of the version that it leaves.</p>`],
    reasonField: REASON_FIELD,
    options: mayBlock && checkbox('block', 'Also block the version that it leaves, in every app', REASON_FIELD),
    confirm: 'Roll back',
    done: 'The rollback has started.',
    emphasis: 'danger',
    method: 'POST',
    path: 'rollouts',
    generatedField: 'id',
    opensRollout: true,
  });
}

const versions = (label: string, images: string[]): Content =>
  images.length > 0 && [html`<p>${label}</p>`, fullImages(images)];

/** What the app had before this rollout. A rollback's is left out, since no later one returns to it. */
export const imagesBefore = ({ kind, commit, previousImages }: RolloutResult): string[] =>
  commit && !KIND_TRAITS[kind].isRollback ? previousImages : [];

/** What an app has now, as far as the view knows, and the id of the rollout that brought it. */
interface ShownVersion {
  app: string;
  images: string[];
  id?: string;
}

/** The rollback itself chooses where it goes. It is refused if git has left the version that was shown. */
export function rollBackButton(caller: Caller, { app, images, id }: ShownVersion, before: string[] = []): Content {
  if (!mayAct(caller, 'deploy', [app])) return undefined;
  return rollback(caller, {
    key: `roll-back ${app}`,
    label: 'Roll back',
    title: `Roll back ${app}?`,
    body: [
      html`<p>This undoes its latest change, and goes back to the last version that ran well and is not blocked.</p>`,
      versions('It now has:', images),
      versions('Before that, it had:', before),
    ],
    fixed: { app, 'restore.from': id },
  });
}

/** For a version that was deployed, and has been replaced since. */
export function rollBackToButton(caller: Caller, { id, app, images }: RolloutResult): Content {
  if (!mayAct(caller, 'deploy', [app])) return undefined;
  return rollback(caller, {
    key: `roll-back-to ${id}`,
    label: 'Roll back to this version',
    title: `Roll ${app} back to this version?`,
    body: fullImages(images),
    fixed: { app, 'restore.to': id },
  });
}
