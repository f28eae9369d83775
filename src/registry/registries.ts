// The registries of the configuration file. No other is ever asked.
import { once } from 'node:events';
import { withAnySignal, within } from '../async.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import { parseImage, repositoryOf, splitImage } from '../domain/common/image.js';
import type { Log } from '../domain/common/log.js';
import type { RolloutOptions } from '../domain/rollout/admission.js';
import { type ImageLookup, registryOf } from '../domain/rollout/image-lookup.js';
import { KIND_TRAITS } from '../domain/rollout/kinds.js';
import type { RolloutRequest } from '../domain/rollout/request.js';
import type { Env } from '../net/proxy.js';
import { type Access, RegistryClient } from './client.js';
import { createSend } from './http.js';
import { type RegistryEntry, RegistryError } from './types.js';

const LOOKUP_TIMEOUT_MS = 10 * SECOND;

export interface Registries {
  /** Whether this rollout has anything to ask a registry. */
  isNeededFor(request: RolloutRequest, options: RolloutOptions): boolean;
  /** Asks once, by digest if `image` has one. It takes at most 10 s by default, and throws only once `signal` has fired. */
  lookUp(image: string, signal?: AbortSignal, timeoutMs?: number): Promise<ImageLookup>;
  /** Throws what is wrong with the entry's address or credentials. */
  checkAccess(entry: RegistryEntry): Promise<Access>;
}

interface Options {
  registryProxy?: string;
  /** For the proxy variables and the credential helpers. The process's by default. */
  env?: Env;
}

/** Also ends the waits that no signal reaches: for a connection, and for a credential helper. */
async function bounded<T>(
  work: (signal: AbortSignal) => Promise<T>,
  timeoutMs: number,
  outer?: AbortSignal,
): Promise<T> {
  outer?.throwIfAborted();
  const done = new AbortController();
  const silence = new RegistryError('unavailable', `it did not answer within ${formatDuration(timeoutMs)}`);
  return withAnySignal([done.signal, outer], async (signal) => {
    const aborted = once(signal, 'abort').then(() => Promise.reject(signal.reason));
    try {
      return await within(timeoutMs, Promise.race([work(signal), aborted]), silence);
    } finally {
      done.abort();
    }
  });
}

export function createRegistries(entries: () => RegistryEntry[], log: Log, options: Options = {}): Registries {
  const { registryProxy, env = process.env } = options;
  const send = createSend(env);
  /** A reloaded file has new entries, which so keep no token of the old ones. */
  const clients = new WeakMap<RegistryEntry, RegistryClient>();

  function clientFor(entry: RegistryEntry): RegistryClient {
    const client = clients.get(entry) ?? new RegistryClient(entry, send, env);
    clients.set(entry, client);
    return client;
  }

  /** An image behind the registry proxy is asked of the proxy if that is listed, and else of its own registry. */
  function locate(image: string): { entry: RegistryEntry; repository: string } | undefined {
    const isProxied = registryProxy && image.startsWith(`${registryProxy}/`);
    const names = isProxied ? [image, image.slice(registryProxy.length + 1)] : [image];
    // A reference that is not well-formed could change the path of the request.
    for (const name of names.filter(parseImage)) {
      const entry = entries().find(({ host }) => host === registryOf(name));
      if (entry) return { entry, repository: repositoryOf(name).slice(entry.host.length + 1) };
    }
    return undefined;
  }

  return {
    isNeededFor({ images, restore }, { kind, settings }) {
      const { writes, isDryRun } = KIND_TRAITS[kind];
      if (writes === 'nothing' && !isDryRun) return false;
      if (settings.pin) return true;
      // A rollback chooses its images later.
      return restore ? entries().length > 0 : (images ?? []).some(locate);
    },

    async lookUp(image, signal, timeoutMs = LOOKUP_TIMEOUT_MS) {
      const place = locate(image);
      if (!place) return { kind: 'not-listed' };
      const { entry, repository } = place;
      const { tag = 'latest', digest } = splitImage(image);
      try {
        const ask = (bound: AbortSignal): Promise<string | undefined> =>
          clientFor(entry).digestOf(repository, digest ?? tag, bound);
        const found = await bounded(ask, timeoutMs, signal);
        return found ? { kind: 'found', digest: digest ?? found } : { kind: 'missing' };
      } catch (error) {
        signal?.throwIfAborted();
        log.warn({ registry: entry.host, image, error: messageOf(error) }, 'could not look up an image');
        const reason = messageOf(error).replace(/\.$/, '');
        const isTemporary = error instanceof RegistryError && error.kind === 'unavailable';
        return {
          kind: 'unknown',
          warning: `The registry ${entry.host} could not confirm ${image}: ${reason}.`,
          isTemporary,
        };
      }
    },

    checkAccess: (entry) => bounded((signal) => clientFor(entry).checkAccess(signal), LOOKUP_TIMEOUT_MS),
  };
}
