import type { Caller } from '../../../auth/caller.js';
import { isAppPattern } from '../../../domain/common/app-id.js';
import { truncate } from '../../../domain/common/text.js';
import type { ReleaseResult } from '../../../domain/release/result.js';
import { describeActor } from '../../../domain/rollout/actor.js';
import { KIND_TRAITS } from '../../../domain/rollout/kinds.js';
import type { Lock } from '../../../domain/rollout/locks.js';
import type { RolloutResult } from '../../../domain/rollout/result.js';
import { awaitedPullRequest } from '../../../domain/rollout/review.js';
import { describeHalt } from '../../../domain/synthesis/overview.js';
import { unlockButton } from '../actions/locks.js';
import { mayDecide } from '../actions/releases.js';
import { imagesBefore, rollBackButton } from '../actions/rollouts.js';
import { pageUrl } from '../address.js';
import type { Attention, FailedRollout } from '../attention.js';
import { appLink, appName, badge, link, pullRequestSummary, shortImage, timestamp } from '../components.js';
import { type Content, html, type Html } from '../html.js';
import { describeRollback } from './rollout-table.js';

/** A list's row stays short. The whole text is in the rollout's own view. */
const MAX_MESSAGE_LENGTH = 240;

interface Item {
  key: string;
  badge: Html;
  headline: Content;
  detail?: Content;
  actions?: Content;
}

const shorten = (text = ''): string => truncate(text, MAX_MESSAGE_LENGTH);

const versionOf = ({ images: [first, ...others] }: { images: string[] }): Content =>
  first && [shortImage(first), others.length > 0 && ` and ${others.length} more`];

const endOf = ({ startedAt, finishedAt = startedAt }: RolloutResult | ReleaseResult): Html => timestamp(finishedAt);

function approvalItem({ service, stage, entry }: Extract<Attention, { kind: 'approval' }>, caller: Caller): Item {
  const { id, approvals = 0, approvalsNeeded } = entry;
  const by = describeActor(entry);
  const style = mayDecide(caller, service) ? 'button primary' : 'button';
  return {
    key: `approval ${id}`,
    badge: badge('awaiting-approval', 'approval'),
    headline: html`<strong>${service.service}</strong> ${versionOf(entry)} waits for <strong>${stage.name}</strong>`,
    detail: `${approvals} of ${approvalsNeeded} approvals.${by ? ` Released by ${by}.` : ''}`,
    actions: html`<a class="${style}" href="${pageUrl({ release: id })}">Review</a>`,
  };
}

function reviewItem(rollout: RolloutResult): Item {
  return {
    key: `review ${rollout.id}`,
    badge: badge('waiting', 'review'),
    headline: html`${link({ rollout: rollout.id }, appName(rollout.app))} ${versionOf(rollout)} waits for a merge`,
    detail: html`Pull request ${pullRequestSummary(awaitedPullRequest(rollout))}`,
  };
}

function failedRolloutItem({ rollout, stands, isBeingRolledBack }: FailedRollout, caller: Caller): Item {
  const { id, app, kind, status, reason, rollback } = rollout;
  const { content, isRollback } = KIND_TRAITS[kind];
  const hasVersion = stands && content === 'images' && !rollback?.commit;
  const rolledBack = describeRollback(rollout) ?? (hasVersion ? 'not rolled back' : undefined);
  const aftermath = isBeingRolledBack ? 'being rolled back' : rolledBack;
  return {
    key: `failure ${id}`,
    badge: badge(stands ? status : 'aborted', isRollback ? `rollback ${status}` : status),
    headline: [
      html`${link({ rollout: id }, appName(app))} ${versionOf(rollout)}`,
      html` ${status} ${endOf(rollout)}`,
      aftermath && html`, <strong>${aftermath}</strong>`,
    ],
    detail: shorten(reason?.message),
    actions: hasVersion && !isBeingRolledBack && rollBackButton(caller, rollout, imagesBefore(rollout)),
  };
}

function failedReleaseItem(release: ReleaseResult): Item {
  const { id, service, status, stages, reason } = release;
  const stage = stages.find((one) => one.status === 'failed');
  const name = link({ release: id }, html`<strong>${service}</strong>`);
  return {
    key: `failed-release ${id}`,
    badge: badge(status),
    headline: html`${name} ${versionOf(release)} stopped at <strong>${stage?.name}</strong> ${endOf(release)}`,
    detail: shorten(reason?.message),
  };
}

function lockItem(lock: Lock, caller: Caller): Item {
  const { app, reason, by, since, until } = lock;
  const name = !app || isAppPattern(app) ? html`<strong>${app ?? 'Every app'}</strong>` : appLink(app);
  return {
    key: `lock ${app ?? ''} ${by}`,
    badge: badge('waiting', 'locked'),
    headline: html`${name} is locked: ${reason}`,
    detail: html`By ${by}, ${timestamp(since)}. Ends ${until ? timestamp(until, 'local') : 'when someone unlocks it'}.`,
    actions: unlockButton(caller, lock),
  };
}

function itemOf(attention: Attention, caller: Caller): Item {
  switch (attention.kind) {
    case 'approval':
      return approvalItem(attention, caller);
    case 'review':
      return reviewItem(attention.rollout);
    case 'failed-rollout':
      return failedRolloutItem(attention, caller);
    case 'failed-release':
      return failedReleaseItem(attention.release);
    case 'lock':
      return lockItem(attention.lock, caller);
    case 'halt':
      return {
        key: `halt ${attention.halt.synthesizer}`,
        badge: badge('failed', 'halted'),
        headline: html`Synthesizer <strong>${attention.halt.synthesizer}</strong> is halted`,
        detail: `Its ${describeHalt(attention.halt)}`,
      };
  }
}

export function attentionList(all: Attention[], caller: Caller): Html {
  const rows = all
    .map((attention) => itemOf(attention, caller))
    .map(
      (item) =>
        html`<li data-row="${item.key}">
          <div>${item.badge}</div>
          <div>${item.headline}<small>${item.detail}</small></div>
          <div class="tools">${item.actions}</div>
        </li>`,
    );
  return html`<ul class="attention">
    ${rows}
  </ul>`;
}
