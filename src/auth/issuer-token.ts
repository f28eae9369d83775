// The tokens of the configured OIDC issuers, such as a CI job's.
import { decodeJwt, decodeProtectedHeader, errors, type JWTPayload, jwtVerify } from 'jose';
import { SECOND } from '../domain/common/duration.js';
import { quoted } from '../domain/common/errors.js';
import type { OidcCaller } from './caller.js';
import { claimPairsOf, grantsFor, nameIn, subjectOf } from './grants.js';
import { type AuthSettings, type IssuerConfig, LOGIN_ISSUER } from './settings.js';

/** With an HMAC among them, anyone could sign with the public key. */
const ALGORITHMS = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
  'Ed25519',
];

/** For `nbf`, since the issuer's clock may be ahead. */
const CLOCK_TOLERANCE_SECONDS = 60;

/** What a JWT says before anything is verified. It only chooses how to verify. */
export interface UnverifiedJwt {
  issuer: unknown;
  isSymmetric: boolean;
  /** NaN if it does not say. */
  expiresAt: number;
}

/** Undefined if the token is no JWT. */
export function peekJwt(token: string): UnverifiedJwt | undefined {
  try {
    const { iss, exp } = decodeJwt(token);
    const isSymmetric = String(decodeProtectedHeader(token).alg).startsWith('HS');
    return { issuer: iss, isSymmetric, expiresAt: typeof exp === 'number' ? new Date(exp * SECOND).getTime() : NaN };
  } catch {
    return undefined;
  }
}

function explain(error: unknown, { audience }: IssuerConfig): unknown {
  if (error instanceof errors.JWTClaimValidationFailed && error.claim === 'aud')
    return new Error(`its "aud" must be ${audience.map(quoted).join(' or ')}: ask for that, as with SLIPWAY_AUDIENCE.`);
  if (error instanceof errors.JWTClaimValidationFailed) return new Error(`${error.message}.`);
  if (error instanceof errors.JOSEAlgNotAllowed) return new Error('it is not signed by an RSA or elliptic-curve key.');
  if (error instanceof errors.JWKSMultipleMatchingKeys) return new Error('it does not name its key in "kid".');
  if (error instanceof errors.JOSEError) return new Error('it is not signed with a key that its issuer publishes.');
  return error;
}

async function verifiedClaims(
  token: string,
  issuer: IssuerConfig,
  at: Date,
  settings: AuthSettings,
): Promise<JWTPayload> {
  try {
    const { payload } = await jwtVerify(token, settings.providers.for(issuer.issuer).keyFor, {
      issuer: issuer.issuer,
      audience: issuer.audience,
      algorithms: ALGORITHMS,
      requiredClaims: ['exp', 'sub'],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
      currentDate: at,
    });
    return payload;
  } catch (error) {
    throw explain(error, issuer);
  }
}

/**
 * Who the token's bearer is at the time `at`, which must be before it expires. Throws `IssuerUnavailable`, or an error
 * whose message completes "The token was not accepted: ".
 */
export async function issuerCaller(
  token: string,
  issuer: IssuerConfig,
  at: Date,
  settings: AuthSettings,
): Promise<OidcCaller> {
  const claims = await verifiedClaims(token, issuer, at, settings);
  const pairs = claimPairsOf(claims);
  const hasClaim = (claim: string, value: string): boolean =>
    pairs.some((pair) => pair[0] === claim && pair[1] === value);
  // One person must not have two subjects, and so two approvals, where people also sign in at this issuer.
  const isAlsoLogin = issuer.issuer === settings.auth().login?.issuer;
  return {
    kind: 'issuer',
    subject: subjectOf(isAlsoLogin ? LOGIN_ISSUER : issuer.name, claims.sub),
    name: nameIn(claims),
    expiresAt: new Date(Number(claims.exp) * SECOND).toISOString(),
    grants: grantsFor(issuer.name, hasClaim, settings),
  };
}
