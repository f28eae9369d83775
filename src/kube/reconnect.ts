import { pause } from '../async.js';
import { backoff, SECOND } from '../domain/common/duration.js';
import { ConnectionError } from './http.js';

const FIRST_PAUSE = 250;
const LONGEST_PAUSE = 10 * SECOND;
/** A connection that ends sooner did not work, however it ended. */
const SHORTEST_LIFE = SECOND;
/** After one that lasted this long, earlier failures no longer count. */
const LONG_LIFE = 60 * SECOND;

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
    const started = performance.now();
    const end = await connect().then(
      () => new ConnectionError('cut', 'The server closed the connection as soon as it was made.'),
      (error: unknown) => error,
    );
    if (signal.aborted) return;
    const life = performance.now() - started;
    const routine = end instanceof ConnectionError && end.kind === 'cut' && life >= SHORTEST_LIFE;
    if (routine || life >= LONG_LIFE) failures = 0;
    if (routine) continue;
    onFailure(end);
    await pause(backoff(++failures, FIRST_PAUSE, LONGEST_PAUSE, Math.random()), signal);
  }
}
