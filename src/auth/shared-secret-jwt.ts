// JWTs that are signed with SLIPWAY_JWT_SECRET.
import { errors, type JWTPayload, jwtVerify } from 'jose';
import { SECOND } from '../domain/common/duration.js';
import { checkText } from '../domain/common/validation.js';

export interface JwtClaims {
  subject?: string;
  /** Absent for a token that is good for every app. */
  allowedApps?: string[];
}

const VERIFY_OPTIONS = { algorithms: ['HS256', 'HS384', 'HS512'], requiredClaims: ['exp'] };

async function verifiedPayload(token: string, secrets: string[]): Promise<JWTPayload> {
  for (const secret of secrets) {
    try {
      return (await jwtVerify(token, Buffer.from(secret), VERIFY_OPTIONS)).payload;
    } catch (error) {
      // Claims are checked after the signature, so after these two errors no other secret can help.
      if (error instanceof errors.JWTExpired) throw new Error('it has expired.', { cause: error });
      if (error instanceof errors.JWTClaimValidationFailed) throw new Error(`${error.message}.`, { cause: error });
    }
  }
  throw new Error('it is not signed with a secret in SLIPWAY_JWT_SECRET, by HS256, HS384 or HS512.');
}

/** Throws an error whose message completes "The JWT was not accepted: ". */
export async function verifyJwt(token: string, secrets: string[]): Promise<JwtClaims> {
  const { iat = 0, sub, allowed_apps: allowedApps } = await verifiedPayload(token, secrets);
  if (iat > Math.ceil(Date.now() / SECOND)) throw new Error('its "iat" is in the future.');
  const subject = sub ? checkText('claim "sub"', sub) : undefined;
  if (allowedApps === undefined) return { subject };
  if (!Array.isArray(allowedApps) || !allowedApps.every((app) => typeof app === 'string'))
    throw new Error('its "allowed_apps" must be an array of app names.');
  return { subject, allowedApps };
}
