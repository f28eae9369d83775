import { appId } from '../common/app-id.js';
import type { Application } from '../common/application.js';
import { parseDuration } from '../common/duration.js';
import { Refusal } from '../common/errors.js';
import type { Expectation } from '../judge/expectation.js';
import { type AppSettings, settingsOf } from './annotations.js';
import { describeLock, type Lock, lockOn } from './locks.js';
import { kindOf, type RolloutRequest } from './request.js';
import type { RolloutKind } from './result.js';

export interface WorkerDefaults {
  timeout: number;
  acceptSuspended: boolean;
}

/** How an admitted rollout is to run: the request over the annotations over the worker's settings. */
export interface RolloutOptions {
  kind: RolloutKind;
  timeout: number;
  settings: AppSettings;
  startsSync: Expectation['startsSync'];
  warnings: string[];
}

function notManaged(app: Application): Refusal {
  const set = app.metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet');
  const where = set
    ? `the template of the ApplicationSet ${set.name}, which would undo one added by hand`
    : 'the Application';
  return new Refusal(
    'not-managed',
    `${appId(app)} does not let slipway write its files: add the annotation slipway/managed: "true" to ${where}, or only watch with --no-write.`,
  );
}

/** Returns the warnings of a rollout that may pass. */
function passLock(lock: Lock | undefined, { breakGlass, restore, dryRun }: RolloutRequest): string[] {
  if (!lock || restore) return [];
  if (breakGlass) return [`Passed a lock with --break-glass (${breakGlass}). ${describeLock(lock)}`];
  if (dryRun) return [`A real rollout would be refused. ${describeLock(lock)}`];
  throw new Refusal('locked', `${describeLock(lock)}. Wait for that, or pass it with --break-glass REASON.`);
}

/** Throws a `Refusal` for a rollout that may not run. */
export function rolloutOptionsOf(
  request: RolloutRequest,
  app: Application,
  locks: Lock[],
  defaults: WorkerDefaults,
): RolloutOptions {
  const annotated = settingsOf(app);
  // argo-watcher's clients send their token for every app, and for one that is not managed it only watches.
  const demoted = request.project !== undefined && !annotated.managed && kindOf(request) === 'deploy';
  const kind = demoted ? 'watch' : kindOf(request);
  if (!annotated.managed && kind !== 'watch' && kind !== 'plan') throw notManaged(app);
  const warnings = passLock(lockOn(appId(app), locks), request);
  if (demoted) warnings.push(`${appId(app)} has no slipway/managed annotation, so this task only watches.`);
  const writes = kind === 'deploy' || kind === 'restore';
  if (!writes && kind !== 'plan' && (request.sync || request.rollback)) {
    warnings.push('A rollout that only watches neither starts a sync nor rolls back.');
  }
  return {
    kind,
    timeout: parseDuration(request.timeout ?? '') ?? defaults.timeout,
    settings: {
      ...annotated,
      soak: parseDuration(request.soak ?? '') ?? annotated.soak,
      // A failed rollback is not undone unasked: that would bring back what someone just chose to leave.
      rollback: writes && (request.rollback ?? (kind === 'deploy' && annotated.rollback)),
      acceptSuspended: annotated.acceptSuspended ?? defaults.acceptSuspended,
    },
    startsSync: !writes ? 'never' : request.sync ? 'always' : 'stalled',
    warnings,
  };
}
