// The answer to a Bearer challenge: a token from the service that the registry names.
import { z } from 'zod';
import { SECOND } from '../domain/common/duration.js';
import { basicAuthorization } from '../net/dispatcher.js';
import type { Challenge } from './challenge.js';
import { errorFor, jsonOf, type Reply, type Send } from './http.js';
import { type Login, RegistryError } from './types.js';

const DEFAULT_LIFETIME_SECONDS = 60;

/** Anything else could not go into a header, and the error of that would quote it. */
const tokenText = z
  .string()
  .regex(/^[!-~]+$/)
  .optional()
  .catch(undefined);
const tokenAnswer = z.object({
  token: tokenText,
  access_token: tokenText,
  expires_in: z.number().positive().catch(DEFAULT_LIFETIME_SECONDS),
});

export interface TokenRequest {
  challenge: Challenge;
  registryUrl: URL;
  /** Not the challenge's own, which may be `*` or an example. Absent when only the credentials are tried. */
  scope?: string;
  login?: Login;
  signal: AbortSignal;
}

/** Throws unless credentials may go there. */
function realmOf({ parameters }: Challenge, registryUrl: URL): URL {
  const text = parameters.get('realm') ?? '';
  const realm = URL.canParse(text) ? new URL(text) : undefined;
  if (!realm || !/^https?:$/.test(realm.protocol) || realm.username || realm.password)
    throw new RegistryError('failed', 'its challenge names no token service that slipway can use');
  if (registryUrl.protocol === 'https:' && realm.protocol === 'http:')
    throw new RegistryError(
      'failed',
      `it names a token service without TLS, ${realm.origin}, which slipway does not ask`,
    );
  return realm;
}

/** No redirect is followed, so that the credentials reach only the realm. */
function sendTokenRequest(send: Send, { challenge, registryUrl, scope, login, signal }: TokenRequest): Promise<Reply> {
  const realm = realmOf(challenge, registryUrl);
  const service = challenge.parameters.get('service');
  const fields = { ...(service && { service }), ...(scope && { scope }) };
  if (login?.kind === 'identity-token') {
    const grant = { grant_type: 'refresh_token', refresh_token: login.token, client_id: 'slipway' };
    const body = new URLSearchParams({ ...fields, ...grant });
    return send(realm, { method: 'POST', headers: {}, body, redirect: 'manual', signal });
  }
  for (const [name, value] of Object.entries(fields)) realm.searchParams.set(name, value);
  const headers = { ...(login && { authorization: basicAuthorization(login) }) };
  return send(realm, { headers, redirect: 'manual', signal });
}

export async function fetchToken(send: Send, request: TokenRequest): Promise<{ token: string; lifetimeMs: number }> {
  const reply = await sendTokenRequest(send, request);
  if (reply.status !== 200) throw errorFor(reply, 'its token service', request.login !== undefined);
  const { data } = tokenAnswer.safeParse(jsonOf(reply));
  const token = data?.token ?? data?.access_token;
  if (!data || !token) throw new RegistryError('failed', 'its token service gave no token');
  return { token, lifetimeMs: data.expires_in * SECOND };
}
