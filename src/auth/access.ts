// Who is calling, and what they may do. docs/access.md is the manual.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { errors, type JWTPayload, jwtVerify } from 'jose';
import { qualify } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import { checkText } from '../domain/common/validation.js';
import { Unauthorized } from '../http/errors.js';
import type { HttpSettings } from '../http/types.js';

export interface Caller {
  /** The JWT's `sub`. */
  subject?: string;
  /** `app` is `name` or `namespace/name`; without one, every app. */
  mayTouch(app?: string): boolean;
}

/** `rejected` says why what was sent is no good. With neither field, nothing was sent. */
export interface Identity {
  caller?: Caller;
  rejected?: string;
}

type Settings = Pick<HttpSettings, 'http' | 'argo'>;

/** Compares digests, so that the time shows neither a token's length nor which one matched. */
function isAmong(given: string, tokens: string[]): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return tokens.filter((token) => timingSafeEqual(digest(token), digest(given))).length > 0;
}

async function verifiedClaims(token: string, secrets: string[]): Promise<JWTPayload> {
  for (const secret of secrets) {
    try {
      const rules = { algorithms: ['HS256', 'HS384', 'HS512'], requiredClaims: ['exp'] };
      return (await jwtVerify(token, Buffer.from(secret), rules)).payload;
    } catch (error) {
      if (error instanceof errors.JWTExpired) throw new Error('it has expired.', { cause: error });
      if (error instanceof errors.JWTClaimValidationFailed) throw new Error(`${error.message}.`, { cause: error });
    }
  }
  throw new Error('it is not signed with a secret in SLIPWAY_JWT_SECRET, by HS256, HS384 or HS512.');
}

function callerOf({ iat = 0, sub, allowed_apps: apps }: JWTPayload, argoNamespace: string): Caller {
  if (iat > Math.ceil(Date.now() / SECOND)) throw new Error('its "iat" is in the future.');
  const subject = sub ? checkText('claim "sub"', sub) : undefined;
  if (apps === undefined) return { subject, mayTouch: () => true };
  if (!Array.isArray(apps) || !apps.every((app) => typeof app === 'string'))
    throw new Error('its "allowed_apps" must be an array of app names.');
  const allowed = new Set(apps.map((app) => qualify(app, argoNamespace)));
  return { subject, mayTouch: (app) => app !== undefined && allowed.has(qualify(app, argoNamespace)) };
}

async function identifyBearer(token: string, tokens: string[], { http, argo }: Settings): Promise<Identity> {
  if (isAmong(token, tokens)) return { caller: { mayTouch: () => true } };
  // A proxy in front may use this header for its own login.
  if (!token || !http.jwtSecrets) return {};
  if (token.split('.').length !== 3)
    return { rejected: 'The token is neither a deploy token of this worker nor a JWT.' };
  try {
    return { caller: callerOf(await verifiedClaims(token, await http.jwtSecrets()), argo.namespace) };
  } catch (error) {
    return { rejected: `The JWT was not accepted: ${messageOf(error)}` };
  }
}

/** One good credential is enough, even beside a bad one. */
export async function identify(headers: IncomingHttpHeaders, settings: Settings): Promise<Identity> {
  const deployToken = String(headers['argo_watcher_deploy_token'] ?? '');
  const bearer = (headers.authorization ?? '').replace(/^bearer(\s+|$)/i, '');
  if (!deployToken && !bearer) return {};
  const tokens = (await settings.http.deployTokens?.()) ?? [];
  const identity = await identifyBearer(bearer, tokens, settings);
  if (isAmong(deployToken, tokens)) return { caller: { subject: identity.caller?.subject, mayTouch: () => true } };
  if (identity.caller || !deployToken) return identity;
  return { rejected: 'The header ARGO_WATCHER_DEPLOY_TOKEN is not a deploy token of this worker.' };
}

export async function authenticate(headers: IncomingHttpHeaders, settings: Settings): Promise<Caller> {
  const { caller, rejected } = await identify(headers, settings);
  if (caller) return caller;
  if (!settings.http.deployTokens && !settings.http.jwtSecrets)
    throw new Unauthorized('This worker accepts no credential: set SLIPWAY_DEPLOY_TOKEN or SLIPWAY_JWT_SECRET on it.');
  const unexplained = headers.authorization
    ? 'The token is not a deploy token of this worker.'
    : 'This needs a credential: send a deploy token or a JWT as "Authorization: Bearer".';
  throw new Unauthorized(rejected ?? unexplained);
}

/** Without `app`, demands the right to every app. */
export function demandAccess(caller: Caller | undefined, app?: string): void {
  if (caller?.mayTouch(app)) return;
  throw new Unauthorized(
    app === undefined
      ? 'A JWT with "allowed_apps" cannot lock or unlock every app: name one of its apps, or use a deploy token.'
      : `The JWT's "allowed_apps" does not list ${app}: use a token that does.`,
  );
}
