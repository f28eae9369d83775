// What both transports must decide alike.
import type { Application } from '../domain/common/application.js';
import type { RefreshType } from './types.js';

/** resourceVersions are compared as numbers, as Argo CD does. If one is not a number, neither is older. */
export function isOlder(one: Application, other: Application): boolean {
  const [version = '', otherVersion = ''] = [one.metadata.resourceVersion, other.metadata.resourceVersion];
  const areNumbers = /^\d+$/.test(version) && /^\d+$/.test(otherVersion);
  return areNumbers && BigInt(version) < BigInt(otherVersion);
}

/** A pending hard refresh, which somebody waits for, stays hard unless `type` is `other`. */
export function refreshToRequest(type: RefreshType, pending: string | undefined): 'normal' | 'hard' {
  if (type === 'other') return pending === 'normal' ? 'hard' : 'normal';
  return pending === 'hard' ? pending : type;
}

/** Whether a sync that was decided on the Application as `seen` may start on its `latest` version. */
export function isFreeToSync(latest: Application, seen: Application): boolean {
  return !latest.operation && !latest.metadata.deletionTimestamp && showsSameOperation(latest, seen);
}

/** Whether the operation that was `seen` is running in the `latest` version. */
export function isStillRunning(latest: Application, seen: Application): boolean {
  return showsSameOperation(latest, seen) && latest.status?.operationState?.phase === 'Running';
}

/** As auto-sync would, which also refuses to prune an app down to nothing. */
export function shouldPrune({ spec, status }: Application): boolean {
  const { prune = false, allowEmpty = false } = spec.syncPolicy?.automated ?? {};
  const keepsSomething = status?.resources?.some(({ requiresPruning, hook }) => !requiresPruning && !hook) ?? false;
  return prune && (allowEmpty || keepsSomething);
}

/** Also true if neither shows one. */
function showsSameOperation(latest: Application, seen: Application): boolean {
  const startOf = ({ status }: Application): string | undefined => status?.operationState?.startedAt;
  return latest.metadata.uid === seen.metadata.uid && startOf(latest) === startOf(seen);
}
