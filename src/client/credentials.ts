// Which token a client sends to a worker.
import { readFile } from 'node:fs/promises';
import { messageOf, UsageError } from '../domain/common/errors.js';
import { githubJobToken } from './github-token.js';
import { readLogin } from './stored-login.js';
import type { Env } from './types.js';

export interface Credential {
  /** Asked before each request, since a token may be renewed. Empty if there is none. */
  (): Promise<string>;
  /** Completes "The worker refused". The default is SLIPWAY_TOKEN. */
  source?: string;
}

function tokenInFile(file: string): Promise<string> {
  return readFile(file, 'utf8').catch((error: unknown) => {
    throw new UsageError(`SLIPWAY_TOKEN_FILE: ${messageOf(error)}`);
  });
}

/** The first of: a token that is set, a GitHub job's own, and what `slipway login` has stored for this worker. */
export function credentialOf(workerUrl: string, env: Env): Credential {
  const { SLIPWAY_TOKEN: token, SLIPWAY_TOKEN_FILE: file } = env;
  if (file) return () => tokenInFile(file);
  if (token) return () => Promise.resolve(token);

  const { ACTIONS_ID_TOKEN_REQUEST_URL: url, ACTIONS_ID_TOKEN_REQUEST_TOKEN: requestToken } = env;
  if (url && requestToken) {
    const audience = env.SLIPWAY_AUDIENCE?.trim() || 'slipway';
    return Object.assign(githubJobToken({ url, requestToken, audience }), { source: "this job's ID token" });
  }
  return Object.assign(async () => (await readLogin(workerUrl, env)) ?? '', { source: 'your login' });
}
