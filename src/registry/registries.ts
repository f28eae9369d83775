import type { Log } from '../domain/common/log.js';
import type { RolloutOptions } from '../domain/rollout/admission.js';
import type { ImageLookup } from '../domain/rollout/image-lookup.js';
import type { RolloutRequest } from '../domain/rollout/request.js';

export interface RegistryEntry {
  host: string;
}

export interface Registries {
  /** Whether this rollout has anything to ask a registry. */
  isNeededFor(request: RolloutRequest, options: RolloutOptions): boolean;
  /** Asks once, by digest if `image` has one. It takes at most 10 s, and throws only once `signal` has fired. */
  lookUp(image: string, signal?: AbortSignal): Promise<ImageLookup>;
}

export function createRegistries(_entries: () => RegistryEntry[], _log: Log): Registries {
  return { isNeededFor: () => false, lookUp: async () => ({ kind: 'not-listed' }) };
}
