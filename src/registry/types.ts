import type { Secret } from '../domain/common/secret.js';

export type RegistryCredentials =
  | { kind: 'none' }
  | { kind: 'password'; username: string; password: Secret }
  /** `name` is what follows `docker-credential-` in the program's name. */
  | { kind: 'helper'; name: string };

/** One entry of the configuration file's `registries`. */
export interface RegistryEntry {
  /** As `registryOf` gives it. */
  host: string;
  /** What `/v2/` is appended to. */
  url: string;
  credentials: RegistryCredentials;
}

export type Login =
  | { kind: 'password'; username: string; password: string }
  /** An OAuth2 refresh token, which only a token service takes. */
  | { kind: 'identity-token'; token: string };

/** Why a registry could not be asked. The message is a clause in lower case, and holds no secret and no part of an answer. */
export class RegistryError extends Error {
  override readonly name = 'RegistryError';
  constructor(
    /** `denied` is a refusal of the credentials. */
    readonly kind: 'unavailable' | 'denied' | 'failed',
    message: string,
  ) {
    super(message);
  }
}
