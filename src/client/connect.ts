import { readFile } from 'node:fs/promises';
import { messageOf, UsageError } from '../domain/common/errors.js';
import type { Secret } from '../domain/common/secret.js';
import { connectHttp } from './http.js';
import { remoteDesk } from './remote-desk.js';
import { temporalSlipway } from './temporal.js';
import { type Env, temporalClient, temporalSettings } from './temporal-connection.js';
import type { Slipway } from './types.js';

function tokenOf({ SLIPWAY_TOKEN: token, SLIPWAY_TOKEN_FILE: file }: Env): Secret | undefined {
  if (!file) return token ? () => Promise.resolve(token.trim()) : undefined;
  return () =>
    readFile(file, 'utf8').then(
      (text) => text.trim(),
      (error: unknown) => Promise.reject(new UsageError(`SLIPWAY_TOKEN_FILE: ${messageOf(error)}`)),
    );
}

/**
 * A client by the same settings as the CLI: through a worker's HTTP API if `SLIPWAY_URL` is set, otherwise through Temporal.
 * It connects on first use. Close it when done.
 */
export function connect(env: Env = process.env): Slipway {
  if (env.SLIPWAY_URL) return connectHttp({ url: env.SLIPWAY_URL, token: tokenOf(env) });
  const client = temporalClient(temporalSettings(env));
  return temporalSlipway(client, remoteDesk(client), env.ARGO_NAMESPACE || 'argocd');
}
