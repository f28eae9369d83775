// What Slack is told of rollouts, releases, locks and blocks.
import { formatDuration } from '../domain/common/duration.js';
import { approveCommandFor } from '../domain/release/approve-command.js';
import type { ReleaseResult, ReleaseStatus, StageResult } from '../domain/release/result.js';
import { describeActor } from '../domain/rollout/actor.js';
import { type AnnouncedAction, type AnnouncedEvent, isStartedByRelease } from '../domain/rollout/events.js';
import { KIND_TRAITS } from '../domain/rollout/kinds.js';
import { type LinkBases, releaseLinks, rolloutLinks, viewUrl } from '../domain/rollout/links.js';
import { isActionEvent, isReleaseEvent, isRolloutEvent, type Notice } from '../domain/rollout/notices.js';
import type { RolloutResult, Status } from '../domain/rollout/result.js';
import {
  awaitedPullRequest,
  describePhase,
  describePullRequest,
  isOpenedBySlipway,
  pullRequestLink,
} from '../domain/rollout/review.js';
import { describeSource } from '../domain/rollout/source.js';
import type { Message } from './post.js';
import { stageReached } from './releases.js';
import { formatMessage, type Line, listLines } from './slack-format.js';

const STATUS_EMOJI: Partial<Record<Status | ReleaseStatus, string>> = {
  running: '🚀',
  deployed: '✅',
  released: '✅',
  failed: '❌',
};
const WAITING_EMOJI = '⏳';

const emojiOf = (status: Status | ReleaseStatus): string => STATUS_EMOJI[status] ?? '⚠️';

function timeTaken({ startedAt, finishedAt }: RolloutResult | ReleaseResult): string {
  return finishedAt ? ` after ${formatDuration(Date.parse(finishedAt) - Date.parse(startedAt))}` : '';
}

function idLine(result: RolloutResult | ReleaseResult): string {
  const by = describeActor(result);
  return `Id: ${result.id}${by ? `, by ${by}` : ''}`;
}

function rolloutHeadline(result: RolloutResult): string {
  const { app, kind, status, rollbackPullRequest } = result;
  const what = KIND_TRAITS[kind].isRollback ? 'rollback' : 'rollout';
  if (awaitedPullRequest(result))
    return `${WAITING_EMOJI} ${app}: ${rollbackPullRequest ? '' : `${what} `}${describePhase(result)}`;
  return `${emojiOf(status)} ${app}: ${what} ${status === 'running' ? 'started' : status}${timeTaken(result)}`;
}

function pullRequestLine(result: RolloutResult): Line {
  const shown = awaitedPullRequest(result) ?? result.pullRequest;
  return (
    isOpenedBySlipway(shown) &&
    ['Pull request:', describePullRequest(shown), pullRequestLink(shown)].filter(Boolean).join(' ')
  );
}

export function slackMessage(result: RolloutResult, bases: LinkBases): Message {
  const { breakGlass, reason, rollback, release, revision, source } = result;
  const lines = [
    rolloutHeadline(result),
    breakGlass && `Break glass: ${breakGlass}`,
    result.rollbackReason && `Why: ${result.rollbackReason}`,
    reason && `${reason.code}: ${reason.message}`,
    rollback && `Rollback ${rollback.status}${rollback.reason ? `: ${rollback.reason.message}` : ''}`,
    pullRequestLine(result),
    idLine(result),
    release && `Release: ${release.id}, stage ${release.stage}`,
    revision && `Revision: ${revision}`,
    source && `Source: ${describeSource(source)}`,
    ...listLines('Blocked', result.blocked ?? []),
    ...listLines('Image', result.images),
    ...listLines('Warning', result.warnings),
  ];
  return formatMessage(lines, rolloutLinks(result, bases));
}

function awaitingApprovalLines(release: ReleaseResult, stage: StageResult): Line[] {
  const { name, approvals, approvalsNeeded = 1, approveBy } = stage;
  return [
    `${WAITING_EMOJI} ${release.service}: release waiting for approval of ${name}`,
    `To approve: ${approveCommandFor(release.id, name)}`,
    `Approvals: ${approvals.length} of ${approvalsNeeded}${approveBy ? `, needed by ${approveBy}` : ''}`,
  ];
}

function finishedLines(release: ReleaseResult, stage: StageResult | undefined): Line[] {
  const { service, status, reason, cancelledBy } = release;
  const what = status === 'released' ? status : `release ${status}${stage ? ` at ${stage.name}` : ''}`;
  return [
    `${emojiOf(status)} ${service}: ${what}${timeTaken(release)}`,
    reason && `${reason.code}: ${reason.message}`,
    cancelledBy && `Cancelled by: ${cancelledBy}`,
  ];
}

function describeStage({ name, status, approvals }: StageResult): string {
  return `${name} ${status}${approvals.length > 0 ? ` (approved by ${approvals.map(({ by }) => by).join(', ')})` : ''}`;
}

function slackReleaseMessage(release: ReleaseResult, bases: LinkBases): Message {
  const { status, stages, breakGlass, source } = release;
  const stage = stageReached(release);
  const awaited = status === 'running' ? stage : undefined;
  const lines = [
    ...(awaited ? awaitingApprovalLines(release, awaited) : finishedLines(release, stage)),
    breakGlass && `Break glass: ${breakGlass}`,
    stages.length > 0 && `Stages: ${stages.map(describeStage).join(', ')}`,
    idLine(release),
    source && `Source: ${describeSource(source)}`,
    ...listLines('Image', release.images),
    ...listLines('Before', awaited?.previousImages ?? []),
    ...listLines('App', awaited?.apps ?? []),
    ...listLines('Warning', release.warnings),
  ];
  return formatMessage(lines, releaseLinks(release, bases));
}

const ACTION_HEADLINES: Record<AnnouncedAction, (subject: string) => string> = {
  lock: (subject) => `🔒 ${subject}: locked`,
  unlock: (subject) => `🔓 ${subject}: unlocked`,
  block: () => '⛔ Version blocked',
  unblock: () => '🔓 Version unblocked',
  'break-glass': (subject) => `🚨 ${subject}: glass broken`,
};

function actionUrl({ release, rollout }: AnnouncedEvent, bases: LinkBases): string | undefined {
  if (release) return viewUrl(bases, 'release', release);
  return rollout ? viewUrl(bases, 'rollout', rollout) : bases.publicUrl;
}

function slackActionMessage(event: AnnouncedEvent, bases: LinkBases): Message {
  const { action, app, service, by, reason, until, release, rollout, images = [] } = event;
  const lines = [
    `${ACTION_HEADLINES[action](app ?? service ?? 'Every app')} by ${by}`,
    reason && `Why: ${reason}`,
    until && `Until: ${until}`,
    (release ?? rollout) && `Id: ${release ?? rollout}`,
    ...listLines('Image', images),
  ];
  const url = actionUrl(event, bases);
  return formatMessage(lines, url ? [{ label: 'slipway', url }] : []);
}

/** Undefined for a notice that Slack is spared. A release speaks for its rollouts, unless one needs a person's review. */
export function slackMessageFor(notice: Notice, bases: LinkBases): Message | undefined {
  if (isReleaseEvent(notice)) return slackReleaseMessage(notice.data, bases);
  if (isActionEvent(notice)) return slackActionMessage(notice.data, bases);
  if (!isRolloutEvent(notice)) return undefined;
  if (isStartedByRelease(notice.data) && notice.type !== 'rollout.awaiting-merge') return undefined;
  return slackMessage(notice.data, bases);
}
