// Locking and blocking, and lifting either.
import { type Caller, hasAnyGrant } from '../../../auth/caller.js';
import type { Block } from '../../../domain/rollout/blocks.js';
import { FREEZE_AUTHOR } from '../../../domain/rollout/freeze.js';
import type { Lock } from '../../../domain/rollout/locks.js';
import { code } from '../components.js';
import { type Content, html } from '../html.js';
import { type Action, actionButton, textInput } from './form.js';
import { csrfTokenOf, mayAct } from './rights.js';

const LOCK = {
  body: html`<p>
    New rollouts are refused, and releases wait. Rollbacks still pass. It replaces an earlier lock of the same name.
  </p>`,
  options: textInput('for', 'For how long', { hint: 'Like 2h. Empty: until it is unlocked', isRequired: false }),
  done: 'The lock is set.',
  method: 'POST',
  path: 'locks',
} satisfies Partial<Action>;

export function lockButton(caller: Caller, app: string): Content {
  if (!mayAct(caller, 'lock', [app])) return undefined;
  return actionButton({
    ...LOCK,
    key: `lock ${app}`,
    label: 'Lock',
    title: `Lock ${app}?`,
    confirm: 'Lock',
    fixed: { app },
  });
}

/** The app is required here, so that an empty field cannot come to mean every app. */
export function lockAnyButton(caller: Caller): Content {
  if (!csrfTokenOf(caller) || !hasAnyGrant(caller, 'lock')) return undefined;
  const inputs = textInput('app', 'App or pattern', { hint: 'Like checkout or *-prod' });
  return actionButton({ ...LOCK, key: 'lock', label: 'Lock', title: 'Lock an app', confirm: 'Lock', inputs });
}

export function lockAllButton(caller: Caller): Content {
  if (!mayAct(caller, 'lock', 'all')) return undefined;
  const label = 'Lock every app';
  return actionButton({ ...LOCK, key: 'lock-all', label, title: `${label}?`, confirm: label, emphasis: 'danger' });
}

export function unlockButton(caller: Caller, { app, by, reason }: Lock): Content {
  // A freeze window is in the worker's settings.
  if (by === FREEZE_AUTHOR || !mayAct(caller, 'lock', app ? [app] : 'all')) return undefined;
  return actionButton({
    key: `unlock ${app ?? ''}`,
    label: 'Unlock',
    title: `Unlock ${app ?? 'every app'}?`,
    body: html`<p>${by} locked it: ${reason}</p>
      <p>Releases that wait for this lock go on at once. Other locks stay.</p>`,
    confirm: 'Unlock',
    done: 'The lock is lifted.',
    method: 'DELETE',
    path: 'locks',
    fixed: { app },
  });
}

/** `images` are the versions in view. The first is filled in. */
export function blockButton(caller: Caller, images: string[] = []): Content {
  if (!mayAct(caller, 'lock', 'all')) return undefined;
  return actionButton({
    key: 'block',
    label: 'Block a version',
    title: 'Block a version',
    body: html`<p>No app is given it any more, and its releases end. Where it runs, it stays until you roll back.</p>`,
    inputs: textInput('image', 'Image', { value: images[0], hint: 'Like ghcr.io/acme/checkout:1.4.2' }),
    confirm: 'Block',
    done: 'The version is blocked.',
    method: 'POST',
    path: 'blocks',
  });
}

export function unblockButton(caller: Caller, { image, by, reason }: Block): Content {
  if (!mayAct(caller, 'lock', 'all')) return undefined;
  return actionButton({
    key: `unblock ${image}`,
    label: 'Unblock',
    title: 'Unblock this version?',
    body: html`<p>${code(image)}</p>
      <p>${by} blocked it: ${reason}</p>`,
    confirm: 'Unblock',
    done: 'The block is lifted.',
    method: 'DELETE',
    path: 'blocks',
    fixed: { image },
  });
}
