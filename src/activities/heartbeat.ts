import { cancellationSignal, heartbeat } from '@temporalio/activity';
import { SECOND } from '../domain/common/duration.js';

/** Half of the shortest heartbeat timeout. */
const MAX_INTERVAL = 3 * SECOND;
const HEARTBEATS_PER_SECOND = 50;

let running = 0;

/** Hundreds of activities wait for git in a burst, and a heartbeat a second from each would slow the work they wait for. */
export function intervalAmong(activities: number, wantedMs: number): number {
  return Math.max(wantedMs, Math.min(MAX_INTERVAL, (activities * SECOND) / HEARTBEATS_PER_SECOND));
}

/** Heartbeats while `work` runs. Only the answer to a heartbeat tells an activity of a cancel, which fires `signal`. */
export async function withHeartbeat<T>(
  work: (signal: AbortSignal) => Promise<T>,
  intervalMs = SECOND,
  details?: () => unknown,
): Promise<T> {
  let timer = setTimeout(function beat() {
    timer = setTimeout(beat, intervalAmong(running, intervalMs));
    heartbeat(details?.());
  }, intervalMs);
  running++;
  try {
    return await work(cancellationSignal());
  } finally {
    running--;
    clearTimeout(timer);
  }
}
