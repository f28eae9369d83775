import type { Log } from '../domain/common/log.js';
import type { RolloutOptions } from '../domain/rollout/admission.js';
import type { RolloutRequest } from '../domain/rollout/request.js';

export interface RegistryEntry {
  host: string;
}

export interface Registries {
  /** Whether this rollout has anything to ask a registry. */
  isNeededFor(request: RolloutRequest, options: RolloutOptions): boolean;
}

export function createRegistries(_entries: () => RegistryEntry[], _log: Log): Registries {
  return { isNeededFor: () => false };
}
