import { once } from 'node:events';
import type { ArgoCd } from '../argo/types.js';
import { within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { quoted } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { watchFleet } from './fleet.js';
import { Mailbox, type Subscriber } from './mailbox.js';
import type { Versions } from './types.js';
import { Windows } from './windows.js';

export interface Publisher {
  /** Throws if the name is taken. */
  subscribe(name: string, subscriber: Subscriber): void;
  /** Whether there was one. */
  unsubscribe(name: string): boolean;
  /** Publishes until `signal` fires, and watches nothing while nobody subscribes. Only one worker may run it. */
  run(signal: AbortSignal): Promise<void>;
}

/** How long subscribers get to take the last changes. */
const FAREWELL = 2 * SECOND;

export function createPublisher({ argo, versions, log }: { argo: ArgoCd; versions: Versions; log: Log }): Publisher {
  const mailboxes = new Map<string, Mailbox>();
  let running: AbortSignal | undefined;
  let stopWatching: (() => void) | undefined;

  function watch(stopping: AbortSignal): () => void {
    const windows = new Windows(versions, (change) => mailboxes.forEach((mailbox) => mailbox.post(change, stopping)));
    const stops = [watchFleet(argo, windows, log), versions.onChange((app) => windows.versionChanged(app))];
    return () => {
      for (const stop of stops) stop();
      windows.close();
    };
  }

  function watchOnlyIfNeeded(): void {
    if (running && mailboxes.size > 0) {
      stopWatching ??= watch(running);
      return;
    }
    stopWatching?.();
    stopWatching = undefined;
  }

  return {
    subscribe(name, subscriber) {
      if (mailboxes.has(name)) throw new Error(`There is already a subscriber named ${quoted(name)}.`);
      mailboxes.set(name, new Mailbox(name, subscriber, log));
      watchOnlyIfNeeded();
    },

    unsubscribe(name) {
      mailboxes.get(name)?.discard();
      const removed = mailboxes.delete(name);
      watchOnlyIfNeeded();
      return removed;
    },

    async run(signal) {
      // Temporal may retry the activity on this same worker before the last try has heard that it timed out.
      running = signal;
      stopWatching?.();
      stopWatching = undefined;
      watchOnlyIfNeeded();
      if (!signal.aborted) await once(signal, 'abort');
      if (running !== signal) return;
      running = undefined;
      watchOnlyIfNeeded();
      await within(FAREWELL, Promise.all([...mailboxes.values()].map((mailbox) => mailbox.drained()))).catch(() =>
        log.warn({}, 'stopped publishing before every subscriber had taken its changes'),
      );
    },
  };
}
