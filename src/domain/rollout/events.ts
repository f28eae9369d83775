// The record of who did what, and when. The ledger keeps these fields, so they are never renamed.
import { nameOfActor } from './actor.js';
import { KIND_TRAITS } from './kinds.js';
import type { RolloutResult, Source, Status } from './result.js';

export const AUDIT_ACTIONS = [
  'deploy',
  'rollback',
  'cancel',
  'approve',
  'reject',
  'break-glass',
  'lock',
  'unlock',
  'block',
  'unblock',
] as const;

/** The actions that Slack and the webhook are told of by themselves. The others show in a rollout's or release's notices. */
export const ANNOUNCED_ACTIONS = ['lock', 'unlock', 'block', 'unblock', 'break-glass'] as const;
export type AnnouncedAction = (typeof ANNOUNCED_ACTIONS)[number];

export interface AuditEvent {
  /** An event whose id is recorded already is ignored. */
  id: string;
  at: string;
  action: (typeof AUDIT_ACTIONS)[number];
  by: string;
  /** What the credential of whoever is named in `by` proved. */
  subject?: string;
  /** An app's id or a lock's pattern. Absent for what concerns every app. */
  app?: string;
  reason?: string;
  images?: string[];
  /** When a lock ends. */
  until?: string;
  rollout?: string;
  /** The release that it concerns, or that the rollout belongs to. */
  release?: string;
  service?: string;
  stage?: string;
  status?: Status;
  commit?: string;
  /** The forge's names of those who approved the rollout's pull request. */
  approvedBy?: string[];
  source?: Source;
  finishedAt?: string;
  /** The rollouts whose versions a rollback took out of git. */
  undoes?: string[];
}

type EventFields = Pick<AuditEvent, 'at' | 'action'> & Partial<AuditEvent>;

export const rolloutEventId = ({ id, startedAt }: Pick<RolloutResult, 'id' | 'startedAt'>, index: number): string =>
  `${id}/${startedAt}/${index}`;

const rollbackStartOf = ({ timeline }: RolloutResult): string | undefined =>
  timeline.find(({ phase }) => phase === 'rolling-back')?.at;

/** Release 0.1.0 stored no `cancelledAt`, so the cancel's first effect stands in for it. */
function cancelTimeOf(result: RolloutResult): string | undefined {
  const { cancelledAt, reason, rollback, finishedAt } = result;
  if (cancelledAt) return cancelledAt;
  if (reason?.code === 'cancelled') return rollbackStartOf(result) ?? finishedAt;
  return rollback?.reason?.code === 'cancelled' ? finishedAt : undefined;
}

/** The events of a rollout so far. `undoes` is for a `slipway rollback`. */
export function eventsOf(result: RolloutResult, undoes?: string[]): AuditEvent[] {
  const { id, app, subject, status, images, commit, source, breakGlass, rollback, startedAt, finishedAt } = result;
  const { writes, isRollback, isDryRun } = KIND_TRAITS[result.kind];
  if (isDryRun) return [];
  const events: EventFields[] = [];

  if (writes !== 'nothing') {
    const approvedBy = result.pullRequest?.approvedBy;
    const write = { at: startedAt, status, images, commit, source, approvedBy, finishedAt };
    events.push(
      isRollback
        ? { action: 'rollback', ...write, reason: result.rollbackReason, undoes }
        : { action: 'deploy', ...write },
    );
  }
  if (breakGlass) events.push({ action: 'break-glass', at: startedAt, reason: breakGlass, images });

  const canceller = { by: result.cancelledBy ?? nameOfActor({}), subject: undefined, reason: result.cancelReason };
  const cancelledAt = cancelTimeOf(result);
  if (cancelledAt) events.push({ action: 'cancel', at: cancelledAt, ...canceller });
  // A rollback that still runs, or whose workflow was terminated, has no `rollback` yet.
  const rollbackStart = rollbackStartOf(result);
  if (rollback || rollbackStart) {
    events.push({
      action: 'rollback',
      at: rollbackStart ?? startedAt,
      ...((status === 'cancelled' || result.reason?.code === 'cancelled') && canceller),
      status: rollback?.status ?? status,
      images: rollback?.images,
      commit: rollback?.commit,
      approvedBy: rollback?.pullRequest?.approvedBy,
      finishedAt,
      undoes: rollback?.commit ? [id] : [],
    });
  }
  const { release } = result;
  const inRelease = release &&
    isStartedByRelease(result) && { release: release.id, service: release.service, stage: release.stage };
  const shared = { app, rollout: id, by: nameOfActor(result), subject, ...inRelease };
  return events.map((event, index) => ({ id: rolloutEventId(result, index), ...shared, ...event }));
}

/** Whether a release started the rollout. A person's rollback may name the stage that it takes back, too. */
export const isStartedByRelease = ({ release, kind }: RolloutResult): boolean =>
  release !== undefined && (!KIND_TRAITS[kind].isRollback || release.goesBack !== undefined);

export type AnnouncedEvent = AuditEvent & { action: AnnouncedAction };

const isAnnounced = (event: AuditEvent): event is AnnouncedEvent =>
  ANNOUNCED_ACTIONS.some((action) => action === event.action);

/**
 * Which of the events that are stored together are announced. A release that breaks glass has an event for each app,
 * and so has each rollout that it starts, but it is announced once.
 */
export function announcementsOf(events: AuditEvent[]): AnnouncedEvent[] {
  const isPartOfRelease = ({ action, release }: AuditEvent): boolean =>
    action === 'break-glass' && release !== undefined;
  const announced = events.filter(isAnnounced);
  const ofRelease = announced.find((event) => isPartOfRelease(event) && event.rollout === undefined);
  return [
    ...announced.filter((event) => !isPartOfRelease(event)),
    ...(ofRelease ? [{ ...ofRelease, app: undefined, stage: undefined }] : []),
  ];
}
