import { appId } from '../common/app-id.js';
import type { Application } from '../common/application.js';
import { parseDuration } from '../common/duration.js';
import { Refusal } from '../common/errors.js';
import type { Expectation } from '../judge/expectation.js';
import { type AppSettings, settingsOf } from './annotations.js';
import { KIND_TRAITS } from './kinds.js';
import { describeLock, type Lock, lockOn } from './locks.js';
import { DEFAULT_MERGE_TIMEOUT, kindOf, type PullRequestMode, type RolloutRequest } from './request.js';
import type { RolloutKind } from './result.js';

export interface WorkerDefaults {
  /** Milliseconds. */
  timeout: number;
  acceptSuspended: boolean;
}

/** How an admitted rollout is to run: the request over the annotations over the worker's settings. */
export interface RolloutOptions {
  kind: RolloutKind;
  /** Milliseconds. */
  timeout: number;
  settings: AppSettings;
  startsSync: Expectation['startsSync'];
  /** Set if the write, and its rollback, go through a pull request. `mergeTimeout` is milliseconds. */
  pullRequest?: { mode: PullRequestMode; mergeTimeout: number };
  /** Set if a registry is to be asked before the write. */
  asksRegistry?: true;
  warnings: string[];
}

function notManaged(app: Application): Refusal {
  const applicationSet = app.metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet');
  const where = applicationSet
    ? `the template of the ApplicationSet ${applicationSet.name}, which would undo one added by hand`
    : 'the Application';
  return new Refusal(
    'not-managed',
    `${appId(app)} does not let slipway write its files: add the annotation slipway/managed: "true" to ${where}, or only watch with --no-write.`,
  );
}

/** Throws a `Refusal` unless the request may pass the lock. Returns the warnings of one that does. */
function checkLock(lock: Lock | undefined, { breakGlass, restore, revision, dryRun }: RolloutRequest): string[] {
  if (!lock || restore || revision) return [];
  if (breakGlass) return [`Passed a lock with --break-glass (${breakGlass}). ${describeLock(lock)}`];
  if (dryRun) return [`A real rollout would be refused. ${describeLock(lock)}`];
  throw new Refusal('locked', `${describeLock(lock)}. Wait for that, or pass it with --break-glass REASON.`);
}

/** argo-watcher's clients ask to deploy every app, and expect one that is not managed to be only watched. */
function isTaskForUnmanagedApp(request: RolloutRequest, { managed }: AppSettings): boolean {
  return request.project !== undefined && kindOf(request) === 'deploy' && !managed;
}

/** Throws a `Refusal` for a rollout that may not run. */
export function rolloutOptionsOf(
  request: RolloutRequest,
  app: Application,
  locks: Lock[],
  defaults: WorkerDefaults,
): RolloutOptions {
  const annotated = settingsOf(app);
  const fallsBackToWatch = isTaskForUnmanagedApp(request, annotated);
  const kind = fallsBackToWatch ? 'watch' : kindOf(request);
  const { content, writes, isRollback, isDryRun } = KIND_TRAITS[kind];
  if (!annotated.managed && writes !== 'nothing') throw notManaged(app);

  const writesAppBranch = writes === 'app-branch';
  const warnings = checkLock(lockOn(appId(app), locks), request);
  if (fallsBackToWatch) warnings.push(`${appId(app)} has no slipway/managed annotation, so this task only watches.`);
  if ((request.sync || request.rollback) && !writesAppBranch && !isDryRun)
    warnings.push('A rollout that only watches neither starts a sync nor rolls back.');

  // Rolling a failed rollback back would return to the version that someone has just chosen to leave.
  const rollsBackByDefault = annotated.rollback && !isRollback;
  const startsSync = request.sync ? 'always' : 'stalled';
  const mode = writesAppBranch ? (request.pullRequest ?? annotated.pullRequest) : undefined;
  const mergeTimeout = parseDuration(request.mergeTimeout ?? '') ?? DEFAULT_MERGE_TIMEOUT;
  // A rollback must not fail on measurements that still show the version that it leaves.
  const checks = [...new Set([...((!isRollback && annotated.checks) || []), ...(request.checks ?? [])])];
  return {
    kind,
    ...(mode && { pullRequest: { mode, mergeTimeout } }),
    timeout: parseDuration(request.timeout ?? '') ?? defaults.timeout,
    settings: {
      ...annotated,
      soak: parseDuration(request.soak ?? '') ?? annotated.soak,
      rollback: writesAppBranch && (request.rollback ?? rollsBackByDefault),
      pin: request.pin ?? annotated.pin,
      checks: checks.length > 0 ? checks : undefined,
      fireAndForget: annotated.fireAndForget && content === 'images' && checks.length === 0,
      acceptSuspended: annotated.acceptSuspended ?? defaults.acceptSuspended,
    },
    startsSync: writesAppBranch ? startsSync : 'never',
    warnings,
  };
}
