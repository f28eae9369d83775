// One rollout.
import type { Caller } from '../../../auth/caller.js';
import { satisfies } from '../../../domain/common/image.js';
import { IMAGE_WRITING_KINDS, KIND_TRAITS, kindsWhere } from '../../../domain/rollout/kinds.js';
import { rolloutLinks } from '../../../domain/rollout/links.js';
import type { RollbackResult, RolloutKind, RolloutResult, UndoneBy } from '../../../domain/rollout/result.js';
import { awaitedPullRequest, isOpenedBySlipway } from '../../../domain/rollout/review.js';
import { canBeUndone, describeUndoing } from '../../../domain/rollout/undone.js';
import { blockButton } from '../actions/locks.js';
import { mayAct } from '../actions/rights.js';
import { cancelButton, imagesBefore, rollBackButton, rollBackToButton } from '../actions/rollouts.js';
import {
  appLink,
  badge,
  code,
  definitionList,
  elapsed,
  externalLink,
  fullImages,
  heading,
  link,
  notice,
  pullRequestSummary,
  requester,
  section,
  stateOf,
  statusBadge,
  timestamp,
  toneOf,
  toolbar,
} from '../components.js';
import { type Content, html, type Html } from '../html.js';
import { evidenceItem, reasonNotice, sourceEntries } from '../parts/evidence.js';
import { liveOrRecorded, read, type Reading, valueOr } from '../read.js';
import type { View, Viewer, Visit } from '../types.js';

const MAX_LATER_ROLLOUTS = 100;
const ROLLBACK_KINDS = kindsWhere(({ isRollback }) => isRollback);

/** What has happened to the app since a rollout started. */
interface Later {
  rollback?: Reading<RolloutResult | undefined>;
  offersRollback?: boolean;
}

/** `waitingFor` comes first: a pull request may also wait for a lock, or for its forge. */
function waitingNotice(result: RolloutResult): Content {
  const awaited = awaitedPullRequest(result);
  const what = result.waitingFor ?? (awaited && 'review');
  const pullRequest = awaited && html`<br />Pull request ${pullRequestSummary(awaited)}`;
  return what && notice('busy', html`Waiting for ${what}${pullRequest}`);
}

function ownRollbackNotice({ status, images = [], reason }: RollbackResult): Html {
  return status === 'deployed'
    ? notice('plain', html`<strong>Rolled back</strong>${images.length > 0 && ` to ${images.join(', ')}`}.`)
    : notice('bad', html`<strong>Its rollback ended as ${status}.</strong> ${reason?.message}`);
}

function undoneNotice(undoneBy: UndoneBy): Html {
  const more = undoneBy.id && link({ rollout: undoneBy.id }, 'Show it');
  return notice('warn', html`This version has since been ${describeUndoing(undoneBy)}. ${more}`);
}

function laterRollbackNotice(rollback: RolloutResult): Html {
  const { id, images, startedAt } = rollback;
  const what = html`A rollback${images.length > 0 && ` to ${images.join(', ')}`} followed ${timestamp(startedAt)}`;
  return notice('plain', html`${what}: ${statusBadge(rollback)} ${link({ rollout: id }, 'Show it')}`);
}

function notRolledBackNotice({ status, commit }: RolloutResult): Content {
  if (status !== 'failed' && !(status === 'aborted' && commit)) return undefined;
  const state = commit ? 'slipway has left its commit in git.' : 'This rollout made no commit.';
  return notice(commit ? 'bad' : 'plain', html`<strong>Not rolled back.</strong> ${state}`);
}

const changesGit = ({ status, commit }: RolloutResult): boolean => status === 'running' || commit !== undefined;

/** What became of the version: the first thing that one asks of a rollout that failed. */
function aftermath(result: RolloutResult, { rollback: reading }: Later): Content {
  const { rollback, undoneBy } = result;
  const known = [rollback && ownRollbackNotice(rollback), undoneBy && undoneNotice(undoneBy)];
  if (reading?.kind === 'failed')
    return [known, notice('warn', `slipway cannot tell whether a rollback followed. ${reading.error}`)];
  const later = reading?.value;
  const isTold = rollback ?? undoneBy ?? (later && (changesGit(later) || later.status === 'deployed'));
  return [
    known,
    !isTold && notRolledBackNotice(result),
    later && later.id !== undoneBy?.id && laterRollbackNotice(later),
  ];
}

function actions(result: RolloutResult, caller: Caller, { offersRollback }: Later): Content {
  const { kind, status, images, undoneBy } = result;
  const { content, isDryRun } = KIND_TRAITS[kind];
  return [
    cancelButton(caller, result),
    offersRollback && rollBackButton(caller, result, imagesBefore(result)),
    undoneBy && status === 'deployed' && rollBackToButton(caller, result),
    content === 'images' && !isDryRun && images.length > 0 && blockButton(caller, images),
  ];
}

function timeline(result: RolloutResult): Html {
  const { timeline: steps } = result;
  const items = steps.map(({ phase, at }, index) => {
    const next = steps[index + 1];
    return html`<li class="${next ? 'plain' : toneOf(stateOf(result))}">
      <strong>${phase === 'done' ? stateOf(result) : phase}</strong>
      <span>${phase !== 'done' && elapsed(at, next?.at)}</span>
      <small>${timestamp(at, 'local')}</small>
    </li>`;
  });
  return html`<ol class="timeline">
    ${items}
  </ol>`;
}

function summary(result: RolloutResult): Html {
  const { pullRequest, release } = result;
  return definitionList({
    Images: fullImages(result.images),
    Before: fullImages(result.previousImages),
    Commit: code(result.commit),
    Revision: code(result.revision),
    ...sourceEntries(result.source),
    Blocked: fullImages(result.blocked),
    Branch: code(pullRequest?.branch),
    'Pull request': isOpenedBySlipway(pullRequest) && pullRequestSummary(pullRequest),
    Release: release && link({ release: release.id }, release.id),
    Stage: release?.stage,
    By: requester(result),
    Why: result.rollbackReason,
    'Cancelled by': result.cancelledBy,
    'Cancelled for': result.cancelReason,
    Project: result.project,
    'Break glass': result.breakGlass,
    Kind: result.kind,
    Started: timestamp(result.startedAt),
    Time: elapsed(result.startedAt, result.finishedAt),
    Id: code(result.id),
  });
}

function rollbackDetails({ status, reason, images, commit, pullRequest }: RollbackResult): Content {
  return [
    definitionList({
      Status: badge(status),
      Reason: reason?.message,
      Images: fullImages(images),
      Commit: code(commit),
      'Pull request': pullRequestSummary(pullRequest),
    }),
    reason?.evidence?.map(evidenceItem),
  ];
}

export function rolloutContent(result: RolloutResult, { caller, links }: Viewer, later: Later = {}): Content {
  const { app, status, reason, rollback, warnings, diff } = result;
  const outsideLinks = rolloutLinks(result, links).map(({ label, url }) => externalLink(label, url));
  return [
    heading(html`${appLink(app)} ${statusBadge(result)}`, toolbar([outsideLinks, actions(result, caller, later)])),
    html`<section id="outcome">
      ${waitingNotice(result)} ${reasonNotice(status, reason)} ${aftermath(result, later)}
      ${warnings.map((warning) => notice('warn', warning))}
    </section>`,
    html`<div class="columns">
      ${section('summary', 'Rollout', summary(result))}${section('timeline', 'Timeline', timeline(result))}
    </div>`,
    section('evidence', 'Evidence', reason?.evidence?.map(evidenceItem)),
    section('rollback', 'Rollback', rollback && rollbackDetails(rollback)),
    section('diff', 'Diff', diff && html`<pre>${diff}</pre>`),
  ];
}

async function laterRollouts(
  { api, caller }: Visit,
  { id, app, startedAt }: RolloutResult,
  kinds: RolloutKind[],
): Promise<RolloutResult[]> {
  const found = await api.call(caller, 'search', { app, kinds, startedAfter: startedAt, limit: MAX_LATER_ROLLOUTS });
  return found.filter((other) => other.id !== id);
}

/** A rollback undoes the app's latest change, so only that change's view may offer it. */
async function mayOfferRollback(visit: Visit, result: RolloutResult): Promise<boolean> {
  if (!canBeUndone(result) || result.undoneBy || !mayAct(visit.caller, 'deploy', [result.app])) return false;
  return !(await laterRollouts(visit, result, IMAGE_WRITING_KINDS)).some(changesGit);
}

/**
 * The latest `slipway rollback` away from a failed rollout's version, or from the one that its own rollback left.
 * `undoneBy` tells only of one that has committed, and only if the rollout's own version was still in git.
 */
async function findLaterRollback(visit: Visit, result: RolloutResult): Promise<RolloutResult | undefined> {
  const { status, images, rollback, undoneBy } = result;
  if ((status !== 'failed' && status !== 'aborted') || undoneBy?.how === 'replaced') return undefined;
  const left = rollback?.commit && rollback.status !== 'deployed' ? (rollback.images ?? []) : images;
  const later = await laterRollouts(visit, result, ROLLBACK_KINDS);
  return later.find(({ previousImages, release, commit }) => {
    const from = [...previousImages, ...(release?.goesBack?.from ?? [])];
    // One that has not got as far as git does not say what it leaves.
    if (from.length === 0) return !commit && !undoneBy && rollback?.status !== 'deployed';
    return from.some((one) => left.some((image) => satisfies(one, image)));
  });
}

export async function rolloutView(visit: Visit, id: string): Promise<View> {
  const { api, caller } = visit;
  const recorded = async (): Promise<RolloutResult | undefined> =>
    (await api.call(caller, 'readableRollouts', { ids: [id] }))[0];
  const result = await liveOrRecorded(api.call(caller, 'status', { id }), recorded);
  const [rollback, offer] = await Promise.all([
    read(visit, findLaterRollback(visit, result)),
    read(visit, mayOfferRollback(visit, result)),
  ]);
  const main = rolloutContent(result, visit, { rollback, offersRollback: valueOr(offer, false) });
  return { title: `${stateOf(result)}: ${result.app}`, main };
}
