import { pause } from '../async.js';
import { backoff, SECOND } from '../domain/common/duration.js';
import { ConnectionError } from '../net/errors.js';

const MIN_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 10 * SECOND;
/** A connection that ends sooner did not work, however it ended. */
const MIN_WORKING_UPTIME_MS = SECOND;
/** A connection that lasts this long resets the backoff, even if it then fails. */
const STABLE_UPTIME_MS = 60 * SECOND;

/**
 * Runs `connect` again each time it ends, until `signal` aborts. A working connection that the server closed or
 * a proxy cut is renewed at once. Anything else is a failure, and is followed by a growing pause with jitter.
 */
export async function keepConnected(
  connect: () => Promise<void>,
  onFailure: (error: unknown) => void,
  signal: AbortSignal,
): Promise<void> {
  let failures = 0;
  while (!signal.aborted) {
    const startedAt = performance.now();
    const endCause = await connect().then(
      () => new ConnectionError('cut', 'The server closed the connection as soon as it was made.'),
      (error: unknown) => error,
    );
    if (signal.aborted) return;
    const uptimeMs = performance.now() - startedAt;
    const wasClosed = endCause instanceof ConnectionError && endCause.kind === 'cut';
    const isRenewal = wasClosed && uptimeMs >= MIN_WORKING_UPTIME_MS;
    if (isRenewal || uptimeMs >= STABLE_UPTIME_MS) failures = 0;
    if (isRenewal) continue;
    onFailure(endCause);
    await pause(backoff(++failures, MIN_BACKOFF_MS, MAX_BACKOFF_MS, Math.random()), signal);
  }
}
