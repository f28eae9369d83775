// Finds the log of a container's crashed run, while the kubelet goes on restarting the container.
//
// The kubelet serves two runs, `current` and `previous`, and removes the previous one as soon as the current one exits:
//
//   state        current                previous
//   running      the new run, so far    the crashed run
//   terminated   the crashed run        removed
//   waiting      the crashed run        the crashed run
//
// A crash loop passes through all three within seconds, so no status that was read earlier can say which to ask for.
import { retry } from '../async.js';
import type { Pod } from '../domain/common/cluster.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { hasCode } from '../net/errors.js';

const TIMEOUT_MS = 2.5 * SECOND;
const RETRY_DELAY_MS = 100;

export type Run = 'current' | 'previous';

export type RunLog = { kind: 'lines'; lines: string[] } | { kind: 'missing'; why: string };

/** One container of one pod, by either transport. */
export interface ContainerLogs {
  readLog(run: Run, signal: AbortSignal): Promise<RunLog>;
  /** From the server, not from a cache. */
  readPod(signal: AbortSignal): Promise<Pod | undefined>;
}

/** The last `count` lines of the container's crashed run. Throws, with the cause, if they cannot be had in time. */
export async function crashLogs(logs: ContainerLogs, container: string, count: number): Promise<string[]> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  let lastFailure: Error | undefined;
  try {
    const lines = await retry(() => readCrashedRun(logs, container, signal), {
      signal,
      minTimeout: RETRY_DELAY_MS,
      factor: 1,
      onFailedAttempt: ({ error }) => {
        if (!signal.aborted) lastFailure = error;
      },
      shouldRetry: ({ error }) => !hasCode(error, 401, 403, 404),
    });
    return lines.slice(-count);
  } catch (error) {
    if (!signal.aborted) throw error;
    throw lastFailure ?? new Error(`The log did not come within ${formatDuration(TIMEOUT_MS)}.`);
  }
}

async function readCrashedRun(logs: ContainerLogs, container: string, signal: AbortSignal): Promise<string[]> {
  const previous = await logs.readLog('previous', signal);
  if (previous.kind === 'lines') return previous.lines;

  const current = await logs.readLog('current', signal);
  // If the container restarted before that read, `current` is the new run, and the crashed one is `previous` by now.
  const reading = logs.readPod(signal).catch(() => undefined);
  const previousNow = await logs.readLog('previous', signal);
  if (previousNow.kind === 'lines') return previousNow.lines;
  if (current.kind === 'missing') throw new Error(current.why);
  // The node has removed the crashed run for another reason, such as a full disk.
  const pod = await reading;
  if (pod && isRunning(pod, container)) throw new Error(previousNow.why);
  return current.lines;
}

function isRunning({ status }: Pod, container: string): boolean {
  const statuses = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  return statuses.some(({ name, state }) => name === container && state?.running);
}
