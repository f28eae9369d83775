// The record of who did what, and when. The ledger keeps these fields, so they are never renamed.
import { nameOfActor } from './actor.js';
import { KIND_TRAITS } from './kinds.js';
import type { RolloutResult, Source, Status } from './result.js';

export interface AuditEvent {
  /** An event whose id is recorded already is ignored. */
  id: string;
  at: string;
  action:
    'deploy' | 'rollback' | 'cancel' | 'approve' | 'reject' | 'break-glass' | 'lock' | 'unlock' | 'block' | 'unblock';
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
  source?: Source;
  finishedAt?: string;
  /** The rollouts whose versions a rollback took out of git. */
  undoes?: string[];
}

type EventFields = Pick<AuditEvent, 'at' | 'action'> & Partial<AuditEvent>;

/** The events of a finished rollout. `undoes` is for a `slipway rollback`. */
export function eventsOf(result: RolloutResult, undoes: string[] = []): AuditEvent[] {
  const { id, app, subject, status, images, commit, source, breakGlass, rollback, startedAt, finishedAt } = result;
  const { writes, isRollback, isDryRun } = KIND_TRAITS[result.kind];
  if (isDryRun) return [];
  const events: EventFields[] = [];

  if (writes !== 'nothing') {
    const action = isRollback ? 'rollback' : 'deploy';
    events.push({ action, at: startedAt, status, images, commit, source, finishedAt, ...(isRollback && { undoes }) });
  }
  if (breakGlass) events.push({ action: 'break-glass', at: startedAt, reason: breakGlass, images });

  const canceller = { by: result.cancelledBy ?? nameOfActor({}), subject: undefined };
  if (result.cancelledAt) events.push({ action: 'cancel', at: result.cancelledAt, ...canceller });
  if (rollback) {
    events.push({
      action: 'rollback',
      at: result.timeline.find(({ phase }) => phase === 'rolling-back')?.at ?? startedAt,
      ...(status === 'cancelled' && canceller),
      status: rollback.status,
      images: rollback.images,
      commit: rollback.commit,
      finishedAt,
      undoes: rollback.commit ? [id] : [],
    });
  }
  const { release } = result;
  const inRelease = release && { release: release.id, service: release.service, stage: release.stage };
  const shared = { app, rollout: id, by: nameOfActor(result), subject, ...inRelease };
  return events.map((event, index) => ({ id: `${id}/${startedAt}/${index}`, ...shared, ...event }));
}
