// The deploy token, and JWTs that are signed with SLIPWAY_JWT_SECRET.
import { errors, type JWTPayload, jwtVerify } from 'jose';
import { isAppPattern, qualify } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import { checkText, MAX_TEXT } from '../domain/common/validation.js';
import type { Caller, Grant, Permission } from './caller.js';
import { READ_ALL_APPS } from './grants.js';
import { type AuthSettings, LOGIN_ISSUER, SHARED_SECRET_ISSUER } from './settings.js';

interface JwtClaims {
  subject?: string;
  /** Absent for a token that is good for every app. */
  allowedApps?: string[];
}

const VERIFY_OPTIONS = { algorithms: ['HS256', 'HS384', 'HS512'], requiredClaims: ['exp'] };

/** Without `approve`, since a shared secret does not prove who approved. */
const WRITE_PERMISSIONS: Permission[] = ['deploy', 'release', 'lock', 'break-glass'];

async function verifiedPayload(token: string, at: Date, secrets: string[]): Promise<JWTPayload> {
  for (const secret of secrets) {
    try {
      return (await jwtVerify(token, Buffer.from(secret), { ...VERIFY_OPTIONS, currentDate: at })).payload;
    } catch (error) {
      // Claims are checked after the signature, so after these two errors no other secret can help.
      if (error instanceof errors.JWTExpired) throw new Error('it has expired.', { cause: error });
      if (error instanceof errors.JWTClaimValidationFailed) throw new Error(`${error.message}.`, { cause: error });
    }
  }
  throw new Error('it is not signed with a secret in SLIPWAY_JWT_SECRET, by HS256, HS384 or HS512.');
}

async function verifyJwt(token: string, at: Date, secrets: string[]): Promise<JwtClaims> {
  const { iat = 0, sub, allowed_apps: allowedApps } = await verifiedPayload(token, at, secrets);
  if (iat > Math.ceil(Date.now() / SECOND)) throw new Error('its "iat" is in the future.');
  const subject = sub ? checkText('claim "sub"', sub) : undefined;
  if (allowedApps === undefined) return { subject };
  if (!Array.isArray(allowedApps) || !allowedApps.every((app) => typeof app === 'string'))
    throw new Error('its "allowed_apps" must be an array of app names.');
  return { subject, allowedApps };
}

/** Whoever has the secret can write any `sub`, which must not pass for a subject that a provider has proved. */
function distinctSubject(subject: string, settings: AuthSettings): string {
  const { issuers, login } = settings.auth();
  const names = [...issuers.map(({ name }) => name), ...(login ? [LOGIN_ISSUER] : [])];
  const looksProved = names.some((name) => subject.trim().toLowerCase().startsWith(`${name}/`));
  return looksProved ? `${SHARED_SECRET_ISSUER}/${subject}`.slice(0, MAX_TEXT) : subject;
}

function writeGrant(allowedApps: string[] | undefined, { argoNamespaces }: AuthSettings): Grant {
  if (!allowedApps) return { allow: WRITE_PERMISSIONS, apps: 'all' };
  const allowed = new Set(allowedApps.filter((app) => !isAppPattern(app)).map((app) => qualify(app, argoNamespaces)));
  return { allow: WRITE_PERMISSIONS, apps: (app) => allowed.has(qualify(app, argoNamespaces)), patterns: [...allowed] };
}

export function deployTokenCaller(subject?: string): Caller {
  return { kind: 'deploy-token', subject, grants: [READ_ALL_APPS, { allow: WRITE_PERMISSIONS, apps: 'all' }] };
}

/** Who the JWT's bearer is at the time `at`. Throws an error whose message completes "The JWT was not accepted: ". */
export async function jwtCaller(token: string, at: Date, settings: AuthSettings): Promise<Caller> {
  const { subject, allowedApps } = await verifyJwt(token, at, (await settings.http.jwtSecrets?.()) ?? []);
  return {
    kind: 'jwt',
    subject: subject && distinctSubject(subject, settings),
    grants: [READ_ALL_APPS, writeGrant(allowedApps, settings)],
  };
}
