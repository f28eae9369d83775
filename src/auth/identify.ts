// From a request's headers to its caller.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { IssuerUnavailable, messageOf, quoted } from '../domain/common/errors.js';
import type { AnonymousCaller, Caller } from './caller.js';
import { cookieIn } from './cookies.js';
import { READ_ALL_APPS } from './grants.js';
import { issuerCaller, peekJwt, type UnverifiedJwt } from './issuer-token.js';
import { unseal } from './seal.js';
import { CLI_TOKEN_PREFIX, type Session, SESSION_COOKIE, sessionCaller } from './session.js';
import type { AuthSettings, IssuerConfig } from './settings.js';
import { deployTokenCaller, jwtCaller } from './shared-secret.js';

export type { AuthSettings };

/** No caller is known. Empty if no credential was sent. */
type Unknown = { kind: 'unknown' } & Pick<AnonymousCaller, 'rejection' | 'outage' | 'expired'>;

const NO_CREDENTIAL: Unknown = { kind: 'unknown' };
const rejected = (rejection: string): Unknown => ({ kind: 'unknown', rejection });

function denialFor({ rejection }: Unknown, headers: IncomingHttpHeaders, settings: AuthSettings): string {
  const { issuers, login } = settings.auth();
  if (issuers.length > 0 || login) {
    if (rejection) return rejection;
    if (headers.authorization) return 'The token is neither a deploy token of this worker nor a JWT.';
    return `This needs a credential: ${login ? 'sign in, or ' : ''}send a token as "Authorization: Bearer".`;
  }
  if (!settings.http.deployTokens && !settings.http.jwtSecrets)
    return 'This worker accepts no credential: set SLIPWAY_DEPLOY_TOKEN or SLIPWAY_JWT_SECRET on it, or add auth.issuers to its configuration file.';
  if (rejection) return rejection;
  if (headers.authorization) return 'The token is not a deploy token of this worker.';
  return 'This needs a credential: send a deploy token or a JWT as "Authorization: Bearer".';
}

/** Compares digests, so that the time shows neither a secret's length nor how much of it matched. */
export function isSameSecret(one: string, other: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(one), digest(other));
}

async function isDeployToken(given: string, { http }: AuthSettings): Promise<boolean> {
  const tokens = (await http.deployTokens?.()) ?? [];
  return tokens.filter((token) => isSameSecret(token, given)).length > 0;
}

/** The token was good until `at`, and so may go on following. `verify` says who its bearer was at a time. */
async function expiredToken(rejection: string, at: number, verify: (at: Date) => Promise<Caller>): Promise<Unknown> {
  try {
    return { ...rejected(rejection), expired: { at, caller: await verify(new Date(at - 1)) } };
  } catch (error) {
    return { ...rejected(rejection), ...(error instanceof IssuerUnavailable && { outage: error }) };
  }
}

async function byIssuerToken(
  token: string,
  { expiresAt }: UnverifiedJwt,
  issuer: IssuerConfig,
  settings: AuthSettings,
): Promise<Caller | Unknown> {
  const verify = (at: Date): Promise<Caller> => issuerCaller(token, issuer, at, settings);
  const notAccepted = `The token of the issuer ${issuer.name} was not accepted:`;
  if (Number.isNaN(expiresAt)) return rejected(`${notAccepted} it needs a time in "exp".`);
  if (expiresAt <= Date.now()) return expiredToken(`${notAccepted} it has expired.`, expiresAt, verify);
  return verify(new Date()).catch((error: unknown) =>
    error instanceof IssuerUnavailable
      ? { kind: 'unknown', outage: error }
      : rejected(`${notAccepted} ${messageOf(error)}`),
  );
}

async function bySharedSecret(
  token: string,
  jwt: UnverifiedJwt | undefined,
  settings: AuthSettings,
): Promise<Caller | Unknown> {
  // Not a rejection: a proxy in front may use this header for its own login.
  if (!settings.http.jwtSecrets) return NO_CREDENTIAL;
  if (token.split('.').length !== 3) return rejected('The token is neither a deploy token of this worker nor a JWT.');
  const verify = (at: Date): Promise<Caller> => jwtCaller(token, at, settings);
  return verify(new Date()).catch((error: unknown) => {
    const rejection = `The JWT was not accepted: ${messageOf(error)}`;
    // Where anyone may read, it follows as anyone does.
    const mayFollow = jwt && jwt.expiresAt <= Date.now() && settings.auth().anonymous === 'none';
    return mayFollow ? expiredToken(rejection, jwt.expiresAt, verify) : rejected(rejection);
  });
}

async function byCliSession(sealed: string, settings: AuthSettings): Promise<Caller | Unknown> {
  const { login } = settings.auth();
  if (!login) return rejected('This worker has no login any more: run "slipway logout".');
  const session = await unseal<Session>(login, 'cli-session', sealed);
  if (!session) return rejected('The login has ended, or is for another worker: run "slipway login".');
  const caller = sessionCaller(session, settings);
  if (session.expiresAt > Date.now()) return caller;
  return { ...rejected('The login has expired: run "slipway login".'), expired: { at: session.expiresAt, caller } };
}

async function byAuthorization(headers: IncomingHttpHeaders, settings: AuthSettings): Promise<Caller | Unknown> {
  const token = (headers.authorization ?? '').replace(/^bearer(\s+|$)/i, '');
  if (!token) return NO_CREDENTIAL;
  if (await isDeployToken(token, settings)) return deployTokenCaller();
  if (token.startsWith(CLI_TOKEN_PREFIX)) return byCliSession(token.slice(CLI_TOKEN_PREFIX.length), settings);

  const jwt = peekJwt(token);
  if (!jwt) return bySharedSecret(token, jwt, settings);
  // Whatever names a provider ends here. A shared-secret JWT needs no "aud", and without "allowed_apps" has every app.
  const { issuers, login } = settings.auth();
  const issuer = issuers.find(({ issuer }) => issuer === jwt.issuer);
  if (issuer) return byIssuerToken(token, jwt, issuer, settings);
  if (login && jwt.issuer === login.issuer)
    return rejected('A token of the login provider is no credential here: run "slipway login".');
  const cannotBeShared = !jwt.isSymmetric || !settings.http.jwtSecrets;
  if (issuers.length > 0 && cannotBeShared)
    return rejected(`The token's issuer ${quoted(jwt.issuer)} is not among this worker's auth.issuers.`);
  return bySharedSecret(token, jwt, settings);
}

async function byHeaders(headers: IncomingHttpHeaders, settings: AuthSettings): Promise<Caller | Unknown> {
  const found = await byAuthorization(headers, settings);
  const argoWatcherToken = String(headers['argo_watcher_deploy_token'] ?? '');
  if (!argoWatcherToken) return found;
  if (await isDeployToken(argoWatcherToken, settings))
    return deployTokenCaller(found.kind === 'unknown' ? undefined : found.subject);
  if (found.kind !== 'unknown') return found;
  return { ...found, rejection: 'The header ARGO_WATCHER_DEPLOY_TOKEN is not a deploy token of this worker.' };
}

/** A cookie that is no good is like none, since a browser sends it unasked. */
async function byCookie(headers: IncomingHttpHeaders, settings: AuthSettings): Promise<Caller | undefined> {
  const { login } = settings.auth();
  const sealed = login && cookieIn(headers, SESSION_COOKIE);
  const session = sealed && (await unseal<Session>(login, 'browser-session', sealed));
  if (!session || session.expiresAt <= Date.now()) return undefined;
  return { ...sessionCaller(session, settings), csrfToken: session.csrfToken };
}

/** One good credential is enough, even beside a bad one. A caller with only bad ones is anonymous. */
export async function identify(headers: IncomingHttpHeaders, settings: AuthSettings): Promise<Caller> {
  const found = await byHeaders(headers, settings);
  if (found.kind !== 'unknown') return found;
  const grants = settings.auth().anonymous === 'read' ? [READ_ALL_APPS] : [];
  return (
    (await byCookie(headers, settings)) ?? {
      ...found,
      kind: 'anonymous',
      grants,
      denial: denialFor(found, headers, settings),
    }
  );
}
