import type { Slipway } from '../client/types.js';
import type { Api } from '../domain/common/api.js';
import type { Log } from '../domain/common/log.js';
import type { Secret, Secrets } from '../domain/common/secret.js';
import type { Freeze } from '../domain/rollout/locks.js';
import type { Ledger } from '../ledger/types.js';
import type { Metrics } from '../metrics/metrics.js';

/** The part of the worker's settings that the HTTP server reads. */
export interface HttpSettings {
  version: string;
  logLevel: string;
  databaseUrl?: Secret;
  temporalUiUrl?: string;
  temporalNamespace?: string;
  argo: { namespace: string; api?: { url: string; skipTlsVerify: boolean }; uiUrl?: string };
  rollouts: { timeout: number; acceptSuspended: boolean; registryProxy?: string };
  freeze: Freeze;
  /** The two secrets are comma-separated lists. */
  http: { host: string; port: number; deployTokens?: Secrets; jwtSecrets?: Secrets };
  notify: { webhookUrl?: Secret };
}

export interface Services {
  settings: HttpSettings;
  slipway: Pick<Slipway, 'start' | 'follow' | 'status' | 'cancel'>;
  desk: Api;
  ledger: Pick<Ledger, 'list' | 'count' | 'ping'>;
  metrics: Pick<Metrics, 'scrape'>;
  log: Log;
  /** Each says what is wrong, or nothing. */
  health: { notReady(): Promise<string | undefined>; argoTrouble(): string | undefined };
}
