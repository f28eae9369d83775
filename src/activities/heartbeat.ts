import { activityInfo, cancellationSignal, heartbeat } from '@temporalio/activity';
import { SECOND } from '../domain/common/duration.js';

const HEARTBEATS_PER_SECOND = 50;

let running = 0;

/** Hundreds of activities wait for git in a burst, and a heartbeat a second from each would slow the work they wait for. */
export function intervalAmong(activities: number, wantedMs: number, timeoutMs: number): number {
  return Math.max(wantedMs, Math.min(timeoutMs / 2, (activities * SECOND) / HEARTBEATS_PER_SECOND));
}

/** Heartbeats while `work` runs. Only the answer to a heartbeat tells an activity of a cancel, which fires `signal`. */
export async function withHeartbeat<T>(
  work: (signal: AbortSignal) => Promise<T>,
  intervalMs = SECOND,
  details?: () => unknown,
): Promise<T> {
  const { heartbeatTimeoutMs = 0 } = activityInfo();
  let timer = setTimeout(function beat() {
    timer = setTimeout(beat, intervalAmong(running, intervalMs, heartbeatTimeoutMs));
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
