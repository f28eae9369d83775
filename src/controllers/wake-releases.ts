// A release that waits does nothing until it is signalled. A wake is only a hint: the release then looks for itself.
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { mapBounded } from '../async.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { WAKE_SIGNAL } from '../domain/common/temporal-names.js';
import { hasWaitingStage, needsWaking } from '../domain/release/gate.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { factsOfAll, type FactSources, runningReleases } from '../ledger/gate-facts.js';
import { withCallTimeout } from './temporal-calls.js';

export interface WakeDependencies extends FactSources {
  temporal: Client;
  log: Log;
}

/** Wakes the releases of one service, or of all. It returns at once and never throws: the leader repairs a lost wake. */
export type WakeReleases = (service?: string) => void;

const CONCURRENT_SIGNALS = 10;

async function signal(temporal: Client, { id }: ReleaseResult): Promise<void> {
  try {
    await withCallTimeout(temporal, () => temporal.workflow.getHandle(id).signal(WAKE_SIGNAL));
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
}

/** Signals those of `running` for which something has changed. They are the releases of `service`, or of all. */
export async function wakeWhereNeeded(
  dependencies: WakeDependencies,
  running: ReleaseResult[],
  service?: string,
): Promise<void> {
  if (!running.some(hasWaitingStage)) return;
  const factsOf = await factsOfAll(dependencies, running, service);
  const due = running.filter((release) => needsWaking(release, factsOf(release)));
  await mapBounded(due, CONCURRENT_SIGNALS, (release) => signal(dependencies.temporal, release));
}

export function releaseWaker(dependencies: WakeDependencies): WakeReleases {
  const { ledger, log } = dependencies;
  /** Calls that come before their pass has begun share it. */
  const queued = new Set<string | undefined>();
  let lastPass = Promise.resolve();

  async function pass(service: string | undefined): Promise<void> {
    queued.delete(service);
    try {
      await wakeWhereNeeded(dependencies, await runningReleases(ledger, service), service);
    } catch (error) {
      log.warn({ service, error: messageOf(error) }, 'could not wake the releases that wait');
    }
  }

  return (service) => {
    if (queued.has(service)) return;
    queued.add(service);
    lastPass = lastPass.then(() => pass(service));
  };
}
