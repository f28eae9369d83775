import { cancellationSignal, heartbeat } from '@temporalio/activity';

/** Runs `work` while telling Temporal that this worker lives, which is also how an activity hears of a cancel. */
export async function heartbeating<T>(work: (signal: AbortSignal) => Promise<T>, interval = 1000): Promise<T> {
  const timer = setInterval(heartbeat, interval);
  try {
    return await work(cancellationSignal());
  } finally {
    clearInterval(timer);
  }
}
