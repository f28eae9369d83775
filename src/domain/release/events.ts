// What people did to a release, for the ledger's events.
import { type Actor, nameOfActor } from '../rollout/actor.js';
import type { AuditEvent } from '../rollout/events.js';
import type { ReleaseResult, StageResult } from './result.js';

export interface ReleaseAction extends Pick<AuditEvent, 'at' | 'reason'> {
  action: 'approve' | 'reject' | 'cancel' | 'break-glass';
  actor: Actor;
}

/** One for each app of the stage, so that an app's record is whole. The stage is absent before the release has any. */
export function releaseEvents(
  { id, service, images, startedAt }: ReleaseResult,
  stage: StageResult | undefined,
  { action, actor, at, reason }: ReleaseAction,
): AuditEvent[] {
  const by = nameOfActor(actor);
  const shared = { action, at, by, subject: actor.subject, reason, images, service, release: id, stage: stage?.name };
  return (stage?.apps ?? [undefined]).map((app) => ({
    id: [id, startedAt, action, by, app].join('/'),
    ...shared,
    app,
  }));
}
