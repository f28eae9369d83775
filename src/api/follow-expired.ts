// Following outlasts a token's life. GitLab cannot renew a job's token, and a release may wait for days.
// So an expired token may go on reading what was running when it expired, as if one request had stayed open.
import type { Caller } from '../auth/caller.js';
import { DAY, MINUTE } from '../domain/common/duration.js';
import { UsageError } from '../domain/common/errors.js';
import type { Operation, Span } from './operation.js';
import type { ApiServices } from './types.js';

/** A follower's next request may come this long after the last. */
const BETWEEN_REQUESTS_MS = MINUTE;
/** For a follower that could not reach a worker when the end came. */
const AFTER_THE_END_MS = DAY;

function mayStillFollow({ startedAt, finishedAt }: Span, expiredAt: number, now: number): boolean {
  const end = finishedAt === undefined ? Infinity : Date.parse(finishedAt);
  return Date.parse(startedAt) <= expiredAt && end >= expiredAt - BETWEEN_REQUESTS_MS && now <= end + AFTER_THE_END_MS;
}

/** Who the caller was before its token expired, if this call only follows. Otherwise the caller as it is. */
export async function followerOrCaller(
  operation: Operation,
  input: Record<string, unknown>,
  caller: Caller,
  services: ApiServices,
): Promise<Caller> {
  if (caller.kind !== 'anonymous' || !caller.expired || !operation.follows) return caller;
  try {
    const span = await operation.follows(input, services);
    return mayStillFollow(span, caller.expired.at, Date.now()) ? caller.expired.caller : caller;
  } catch (error) {
    // An expired token must not learn which ids exist.
    if (error instanceof UsageError) return caller;
    throw error;
  }
}
