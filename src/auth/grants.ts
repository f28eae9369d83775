// From the claims that an OIDC provider has signed to a caller and its grants.
import { isApp, isAppPattern, matchesAppPattern, narrowPatternsOf, qualify } from '../domain/common/app-id.js';
import { isText } from '../domain/common/validation.js';
import type { Grant } from './caller.js';
import type { AuthSettings, GrantConfig } from './settings.js';

export type Claims = Record<string, unknown>;
export type ClaimPair = [claim: string, value: string];
export type HasClaim = (...pair: ClaimPair) => boolean;

export const READ_ALL_APPS: Grant = { allow: ['read'], apps: 'all' };

/** In the order of preference: OIDC's own, GitHub's, GitLab's. */
const NAME_CLAIMS = ['preferred_username', 'actor', 'user_login', 'email'];
const MAX_NAME_LENGTH = 100;
/** With the issuer's name, a subject stays well within a line of `MAX_TEXT`. OIDC itself allows 255. */
const MAX_SUB_LENGTH = 400;

const isScalar = (value: unknown): boolean => ['string', 'number', 'boolean'].includes(typeof value);

/** Each value that a grant could name, as text. Anyone can type in an address, so an unverified one is none. */
export function claimPairsOf(claims: Claims): ClaimPair[] {
  const isEmailUnverified = String(claims.email_verified) === 'false';
  return Object.entries(claims)
    .filter(([claim]) => claim !== 'email' || !isEmailUnverified)
    .flatMap(([claim, values]) =>
      [values]
        .flat()
        .filter(isScalar)
        .map((value): ClaimPair => [claim, String(value)]),
    );
}

export function nameIn(claims: Claims): string | undefined {
  const values = new Map(claimPairsOf(claims));
  return NAME_CLAIMS.map((claim) => values.get(claim)).find((name) => isText(name) && name.length <= MAX_NAME_LENGTH);
}

/** No issuer's name has a slash, so two issuers never give the same subject. Throws if `sub` is unfit. */
export function subjectOf(issuerName: string, sub: unknown): string {
  if (!isText(sub) || sub.length > MAX_SUB_LENGTH)
    throw new Error(`its "sub" must be one line of 1 to ${MAX_SUB_LENGTH} characters.`);
  return `${issuerName}/${sub}`;
}

/** Given a lock's pattern in place of an app, the function says whether the grant covers all that it could lock. */
function appsOf({ apps }: GrantConfig, { argoNamespaces, argoNames }: AuthSettings): Grant['apps'] {
  if (apps.includes('*')) return 'all';
  // As a pattern, a bare name would also match another team's app of that name, in another namespace.
  const patterns = apps.map((app) => (isAppPattern(app) ? app : qualify(app, argoNamespaces)));
  const covers = (app: string): boolean => patterns.some((pattern) => matchesAppPattern(pattern, app));
  return (app) => {
    if (!isAppPattern(app)) return isApp(app) && covers(qualify(app, argoNamespaces));
    // A pattern's star is matched only by a star, so matching one pattern against another tells if it is wider.
    const locked = narrowPatternsOf(app, argoNames());
    return locked.length > 0 && locked.every(covers);
  };
}

/** What a caller of this issuer may do now. With a credential, nobody reads less than without. */
export function grantsFor(issuerName: string, hasClaim: HasClaim, settings: AuthSettings): Grant[] {
  const { anonymous, grants } = settings.auth();
  const matches = ({ issuer, claims }: GrantConfig): boolean =>
    issuer === issuerName &&
    Object.entries(claims).every(([claim, values]) => values.some((value) => hasClaim(claim, value)));
  return [
    ...(anonymous === 'read' ? [READ_ALL_APPS] : []),
    ...grants
      .filter(matches)
      .map((grant) => ({ allow: grant.allow, apps: appsOf(grant, settings), patterns: grant.apps })),
  ];
}
