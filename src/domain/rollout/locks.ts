import { isAppPattern, matchesLockPattern } from '../common/app-id.js';
import { freezeLock, type FreezeWindow } from './freeze.js';

export interface Lock {
  /** `namespace/name`, or a pattern such as `*-prod`; absent for the lock on every app. */
  app?: string;
  reason: string;
  /** Who set it; `SLIPWAY_FREEZE` for a freeze window. */
  by: string;
  since: string;
  until?: string;
}

export interface LockRequest {
  app?: string;
  reason: string;
  /** A duration such as `2h`; without one the lock holds until it is lifted. */
  for?: string;
  author?: string;
}

export interface Freeze {
  windows: FreezeWindow[];
  /** An IANA name. */
  timeZone: string;
}

/** The stored locks that have not expired, and the freeze window that is open, if one is. */
export function locksInForce(stored: Lock[], freeze: Freeze, now: number): Lock[] {
  const frozen = freezeLock(freeze.windows, freeze.timeZone, now);
  return [...stored.filter(({ until }) => !until || Date.parse(until) > now), ...(frozen ? [frozen] : [])];
}

export function appliesTo({ app: locked }: Lock, app: string): boolean {
  if (!locked || locked === app) return true;
  return isAppPattern(locked) && matchesLockPattern(locked, app);
}

/** Of the locks that apply to `app`, the one that ends last. */
export function lockOn(app: string, locks: Lock[]): Lock | undefined {
  const end = ({ until }: Lock): number => (until ? Date.parse(until) : Number.MAX_SAFE_INTEGER);
  return locks.filter((lock) => appliesTo(lock, app)).sort((one, other) => end(other) - end(one))[0];
}

export function describeLock({ app, reason, by, until }: Lock): string {
  return `${app ?? 'Every app'} is locked by ${by} until ${until ?? 'someone unlocks it'}: ${reason}`;
}
