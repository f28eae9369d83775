// What both transports must decide alike.
import type { Application } from '../domain/common/application.js';
import type { RefreshType } from './types.js';

/** resourceVersions are compared as numbers, as Argo CD does. If one is not a number, neither is older. */
export function isOlder(one: Application, other: Application): boolean {
  const [mine = '', theirs = ''] = [one.metadata.resourceVersion, other.metadata.resourceVersion];
  return /^\d+$/.test(mine) && /^\d+$/.test(theirs) && BigInt(mine) < BigInt(theirs);
}

/** A hard refresh that somebody is waiting for must not turn into a normal one, unless the `other` is asked for. */
export function refreshToAsk(type: RefreshType, pending: string | undefined): 'normal' | 'hard' {
  if (type === 'other') return pending === 'normal' ? 'hard' : 'normal';
  return pending === 'hard' ? pending : type;
}

/** Whether `now` still shows the operation that `seen` showed, or none if that showed none. */
export function showsSameOperation(now: Application, seen: Application): boolean {
  const startOf = ({ status }: Application): string | undefined => status?.operationState?.startedAt;
  return now.metadata.uid === seen.metadata.uid && startOf(now) === startOf(seen);
}

/** Whether a sync that was decided on `seen` may start `now`. */
export function isFreeToSync(now: Application, seen: Application): boolean {
  return !now.operation && !now.metadata.deletionTimestamp && showsSameOperation(now, seen);
}

/** As auto-sync would, which also refuses to prune an app down to nothing. */
export function prunes({ spec, status }: Application): boolean {
  const { prune = false, allowEmpty = false } = spec.syncPolicy?.automated ?? {};
  const keepsSomething = status?.resources?.some(({ requiresPruning, hook }) => !requiresPruning && !hook) ?? false;
  return prune && (allowEmpty || keepsSomething);
}
