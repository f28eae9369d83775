import type { Api } from '../api/api.js';
import type { AuthSettings } from '../auth/identify.js';
import type { Log } from '../domain/common/log.js';
import type { Secret } from '../domain/common/secret.js';
import type { Freeze } from '../domain/rollout/locks.js';

/** The part of the worker's settings that the HTTP server reads. */
export interface HttpSettings extends AuthSettings {
  version: string;
  logLevel: string;
  databaseUrl?: Secret;
  /** Where browsers reach the workers, without a final slash. */
  publicUrl?: string;
  temporalUiUrl?: string;
  temporalNamespace?: string;
  argo: { namespace: string; api?: { url: string; skipTlsVerify: boolean }; uiUrl?: string };
  /** The UI of each Argo CD that has a name. */
  argoUiUrls?: (argo: string) => string | undefined;
  rollouts: { timeout: number; acceptSuspended: boolean; registryProxy?: string };
  freeze: Freeze;
  http: AuthSettings['http'] & { host: string; port: number };
  notify: { webhookUrl?: Secret };
}

/** A route gets all its data from `api`, and so through the permission check. */
export interface HttpContext {
  api: Api;
  settings: HttpSettings;
  log: Log;
}
