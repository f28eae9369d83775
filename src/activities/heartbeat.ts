import { cancellationSignal, heartbeat } from '@temporalio/activity';

/** Heartbeats while `work` runs. Only the answer to a heartbeat tells an activity of a cancel, which fires `signal`. */
export async function withHeartbeat<T>(
  work: (signal: AbortSignal) => Promise<T>,
  intervalMs = 1000,
  details?: () => unknown,
): Promise<T> {
  const timer = setInterval(() => heartbeat(details?.()), intervalMs);
  try {
    return await work(cancellationSignal());
  } finally {
    clearInterval(timer);
  }
}
