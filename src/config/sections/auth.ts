// The `auth` section: whose tokens count, where people sign in, and who may do what.
import { z } from 'zod';
import { PERMISSIONS } from '../../auth/caller.js';
import { type AuthConfig, LOGIN_ISSUER, SHARED_SECRET_ISSUER } from '../../auth/settings.js';
import { isApp, isAppPattern } from '../../domain/common/app-id.js';
import { DAY, MINUTE, parseDuration } from '../../domain/common/duration.js';
import { quoted } from '../../domain/common/errors.js';
import { refuse, secret, WHEN_VALID } from '../fields.js';

const RESERVED_NAMES = [LOGIN_ISSUER, SHARED_SECRET_ISSUER];
const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\])$/;

const isUrl = (text: string): boolean => /^https?:\/\/[^\s@?#]+$/.test(text) && URL.canParse(text);

/** Whoever can change the keys on their way to the worker can sign any token. */
const isSafeForKeys = (url: string): boolean => url.startsWith('https:') || LOOPBACK_HOST.test(new URL(url).hostname);

const issuerUrl = z
  .string()
  .refine(
    (text) => isUrl(text) && isSafeForKeys(text),
    'must be an https:// URL, with no credentials or query. Only localhost may use http://.',
  )
  .describe('Exactly as in the "iss" of its tokens, with or without a final slash.');

const issuer = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z0-9][a-z0-9-]{0,62}$/, 'must be lower-case letters, digits and dashes, such as github.')
    .refine((name) => !RESERVED_NAMES.includes(name), `must not be ${RESERVED_NAMES.join(' or ')}: choose another.`)
    .describe('For grants, and the start of each subject. A new name makes new subjects.'),
  issuer: issuerUrl,
  audience: z
    .union([z.string().min(1), z.array(z.string().min(1)).min(1)], { error: 'must be a text, or a list of them.' })
    .transform((audience) => [audience].flat())
    .describe('What the "aud" of a token must be, or a list of choices.'),
});

function isSessionLength(text: string): boolean {
  const ms = parseDuration(text) ?? 0;
  return ms >= MINUTE && ms <= 7 * DAY;
}

const login = z
  .strictObject({
    issuer: issuerUrl,
    clientId: z.string().min(1),
    clientSecret: secret.describe('It also protects the sessions, so a new one signs everybody out.'),
    scopes: z
      .array(z.string().regex(/^[!#-[\]-~]+$/, 'must be one scope, without spaces or quotes.'))
      .optional()
      .describe('Beside openid. The default is profile, email and groups, as far as the provider has them.'),
    session: z
      .string()
      .refine(isSessionLength, 'must be a duration such as 8h, from 1m to 7d.')
      .default('8h')
      .describe('For how long a login lasts.'),
  })
  .transform(({ session, ...fields }) => ({ ...fields, sessionMs: parseDuration(session) ?? 0 }));

/** Issuers differ in whether an id or a flag is a string, so all are compared as text. */
const claimValue = z.union([z.string().min(1), z.int(), z.boolean()]);

const claimValues = z
  .union([claimValue, z.array(claimValue).min(1)], {
    error: 'must be a text, a whole number, true or false, or a list of those. Put a long number in quotes.',
  })
  .transform((values) => [values].flat().map(String));

const grant = z.strictObject({
  issuer: z.string().describe(`The name of one of the issuers, or ${LOGIN_ISSUER}.`),
  claims: z
    .record(z.string().min(1), claimValues)
    .refine((claims) => Object.keys(claims).length > 0, 'needs at least one claim, or it would hold for anyone.')
    .meta({ minProperties: 1, description: 'All must match, exactly. Of a list, here or in the token, any member.' }),
  allow: z.array(z.enum(PERMISSIONS)).min(1),
  apps: z
    .array(
      z
        .string()
        .refine(
          (text) => isApp(text) || isAppPattern(text),
          "must be an app or a pattern, such as checkout, 'shop-*' or 'eu:team-a/*'.",
        ),
    )
    .min(1)
    .describe("'shop-*' holds in the default Argo CD, '*:shop-*' in the others, and '*' alone for every app."),
});

function refuseRepeatedIssuers({ issuers }: AuthConfig, context: z.RefinementCtx): void {
  for (const key of ['name', 'issuer'] as const) {
    for (const [index, entry] of issuers.entries()) {
      const first = issuers.findIndex((other) => other[key] === entry[key]);
      if (first === index) continue;
      const message = `is the same as that of issuers[${first}]: keep one of the two.`;
      refuse(context, ['issuers', index, key], message);
    }
  }
}

function refuseUnknownIssuers({ issuers, login, grants }: AuthConfig, context: z.RefinementCtx): void {
  const names = [...issuers.map(({ name }) => name), ...(login ? [LOGIN_ISSUER] : [])];
  for (const [index, { issuer }] of grants.entries()) {
    if (names.includes(issuer)) continue;
    const remedy = issuer === LOGIN_ISSUER ? 'add auth.login' : 'add it to auth.issuers';
    const choices = names.length > 0 ? `, or name one of ${names.join(', ')}` : '';
    const message = `names ${quoted(issuer)}, which is not set up: ${remedy}${choices}.`;
    refuse(context, ['grants', index, 'issuer'], message);
  }
}

export const authSection = z
  .strictObject({
    anonymous: z.enum(['read', 'none']).default('read').describe('What a caller without a credential may do.'),
    issuers: z.array(issuer).default([]).describe('The OIDC issuers whose tokens count, such as a CI system.'),
    login: login.optional().describe('The OIDC provider at which people sign in, for the page and the CLI.'),
    grants: z.array(grant).default([]).describe('What the callers of the issuers and the login may do.'),
  })
  .superRefine(refuseRepeatedIssuers, WHEN_VALID)
  .superRefine(refuseUnknownIssuers, WHEN_VALID)
  .prefault({})
  .describe('Who may do what over HTTP.');
