// A person's login. It holds their claims and no rights, so that a changed grant applies to the next request.
import { createHash, randomBytes } from 'node:crypto';
import type { OidcCaller } from './caller.js';
import { type ClaimPair, claimPairsOf, type Claims, grantsFor, nameIn, subjectOf } from './grants.js';
import type { Expiring } from './seal.js';
import { type AuthSettings, type GrantConfig, LOGIN_ISSUER } from './settings.js';

export const SESSION_COOKIE = 'slipway-session';
/** Tells the CLI's session from other tokens, for the worker and for secret scanners. */
export const CLI_TOKEN_PREFIX = 'slipway_login_';

/** So many keep the cookie below the 4 kB that browsers store, and that proxies allow for an answer's headers. */
const MAX_CLAIM_VALUES = 240;
/** 48 bits. The salt is chosen after the claims, so nobody can search for a group name that passes for another. */
const DIGEST_LENGTH = 8;

export interface Session extends Expiring {
  subject: string;
  name?: string;
  csrfToken: string;
  salt: string;
  /** The short digests of the claims' values, one after the other. */
  digests: string;
  /** Whether values that no grant named were left out. */
  isPartial: boolean;
}

const randomToken = (): string => randomBytes(16).toString('base64url');

function digestOf(salt: string, pair: ClaimPair): string {
  return createHash('sha256')
    .update(JSON.stringify([salt, ...pair]))
    .digest('base64url')
    .slice(0, DIGEST_LENGTH);
}

export function newSession(claims: Claims, grants: GrantConfig[], expiresAt: number): Session {
  const salt = randomToken();
  const pairs = claimPairsOf(claims);
  const isNamed = ([claim, value]: ClaimPair): boolean =>
    grants.some(
      ({ issuer, claims }) => issuer === LOGIN_ISSUER && Object.hasOwn(claims, claim) && claims[claim]?.includes(value),
    );
  const digests = new Set([...pairs.filter(isNamed), ...pairs].map((pair) => digestOf(salt, pair)));
  return {
    subject: subjectOf(LOGIN_ISSUER, claims.sub),
    name: nameIn(claims),
    csrfToken: randomToken(),
    salt,
    digests: [...digests].slice(0, MAX_CLAIM_VALUES).join(''),
    isPartial: digests.size > MAX_CLAIM_VALUES,
    expiresAt,
  };
}

export function sessionCaller(session: Session, settings: AuthSettings): OidcCaller {
  const { subject, name, salt, isPartial } = session;
  const digests = new Set(session.digests.match(new RegExp(`.{${DIGEST_LENGTH}}`, 'g')));
  return {
    kind: 'login',
    subject,
    name,
    expiresAt: new Date(session.expiresAt).toISOString(),
    isPartial,
    grants: grantsFor(LOGIN_ISSUER, (...pair) => digests.has(digestOf(salt, pair)), settings),
  };
}
