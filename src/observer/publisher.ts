import { once } from 'node:events';
import type { ArgoConnections } from '../argo/types.js';
import { within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { quoted } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { ChangeDetector } from './change-detector.js';
import { watchFleet } from './fleet.js';
import { type Subscriber, SubscriberQueue } from './subscriber-queue.js';
import type { Versions } from './types.js';

export interface Publisher {
  /** Throws if the name is taken. */
  subscribe(name: string, subscriber: Subscriber): void;
  /** Whether there was one. */
  unsubscribe(name: string): boolean;
  /** Publishes until `signal` fires, and watches nothing while nobody subscribes. Only one worker may run it. */
  run(signal: AbortSignal): Promise<void>;
}

/** How long subscribers get to take the last changes. */
const DRAIN_TIMEOUT_MS = 2 * SECOND;

interface Dependencies {
  argo: ArgoConnections;
  versions: Versions;
  log: Log;
}

export function createPublisher({ argo, versions, log }: Dependencies): Publisher {
  const queues = new Map<string, SubscriberQueue>();
  let currentRun: AbortSignal | undefined;
  let stopWatching: (() => void) | undefined;

  function watch(stopping: AbortSignal): () => void {
    const detector = new ChangeDetector(versions, (change) => queues.forEach((queue) => queue.push(change, stopping)));
    const stops = [watchFleet(argo, detector, log), versions.onChange((app) => detector.onVersionChange(app))];
    return () => {
      for (const stop of stops) stop();
      detector.close();
    };
  }

  function startOrStopWatching(): void {
    if (currentRun && queues.size > 0) {
      stopWatching ??= watch(currentRun);
      return;
    }
    stopWatching?.();
    stopWatching = undefined;
  }

  return {
    subscribe(name, subscriber) {
      if (queues.has(name)) throw new Error(`There is already a subscriber named ${quoted(name)}.`);
      queues.set(name, new SubscriberQueue(name, subscriber, log));
      startOrStopWatching();
    },

    unsubscribe(name) {
      queues.get(name)?.clear();
      const removed = queues.delete(name);
      startOrStopWatching();
      return removed;
    },

    async run(signal) {
      // Temporal may retry the activity on this same worker before the last try has been cancelled.
      currentRun = signal;
      stopWatching?.();
      stopWatching = undefined;
      startOrStopWatching();
      if (!signal.aborted) await once(signal, 'abort');
      if (currentRun !== signal) return;
      currentRun = undefined;
      startOrStopWatching();
      await within(DRAIN_TIMEOUT_MS, Promise.all([...queues.values()].map((queue) => queue.drained()))).catch(() =>
        log.warn({}, 'stopped publishing before every subscriber had taken its changes'),
      );
    },
  };
}
