// Who is calling, and what they may do. docs/access.md is the manual.
import type { IssuerUnavailable } from '../domain/common/errors.js';

export const PERMISSIONS = ['read', 'deploy', 'release', 'approve', 'lock', 'break-glass'] as const;
export type Permission = (typeof PERMISSIONS)[number];

export interface Grant {
  allow: readonly Permission[];
  /** The function is given an app's id, or a lock's pattern. Only `'all'` covers what concerns every app, such as a block. */
  apps: 'all' | ((app: string) => boolean);
  /** What the function matches, for people to read. */
  patterns?: string[];
}

interface Rights {
  /** Anything that no grant allows is denied. */
  grants: Grant[];
  /** The name that the credential proves: a JWT's `sub`. */
  subject?: string;
}

export interface AnonymousCaller extends Rights {
  kind: 'anonymous';
  /** Why the credential that was sent is no good. Absent if none was sent. */
  rejection?: string;
  /** What this caller is told when an operation needs a credential. */
  denial: string;
  /** Why the credential that was sent could not be checked. */
  outage?: IssuerUnavailable;
  /** If the credential was good until `at`, who its bearer was. `api/follow-expired.ts` says what that allows. */
  expired?: { at: number; caller: Caller };
}

export interface AuthenticatedCaller extends Rights {
  kind: 'deploy-token' | 'jwt' | 'temporal';
}

/** Known by an OIDC provider: a job with a token of one of the `issuers`, or a person who has used the `login`. */
export interface OidcCaller extends Rights {
  kind: 'issuer' | 'login';
  /** The issuer's name in the configuration file, a slash, and the token's `sub`. */
  subject: string;
  /** What the provider calls the person, such as a user name. Unlike `subject`, it may change. */
  name?: string;
  /** ISO 8601. */
  expiresAt?: string;
  /** Whether the person has more groups than a login holds, so that a new grant may need a new login. */
  isPartial?: boolean;
  /** Only for a caller that came by cookie. Its requests, but for GET, must have it in `CSRF_HEADER`. */
  csrfToken?: string;
}

export type Caller = AnonymousCaller | AuthenticatedCaller | OidcCaller;

export const CSRF_HEADER = 'slipway-csrf';

export const isOidcCaller = (caller: Caller): caller is OidcCaller =>
  caller.kind === 'issuer' || caller.kind === 'login';

/** Whoever reaches the Temporal namespace can start any workflow, so there is nothing left to deny. */
export const TEMPORAL_CALLER: Caller = { kind: 'temporal', grants: [{ allow: PERMISSIONS, apps: 'all' }] };

/** For routes that do not look at credentials. It can call only public operations. */
export const UNIDENTIFIED_CALLER: Caller = { kind: 'anonymous', grants: [], denial: 'This needs a credential.' };

const grantsOf = ({ grants }: Caller, permission: Permission): Grant[] =>
  grants.filter(({ allow }) => allow.includes(permission));

export function may(caller: Caller, permission: Permission, app: string): boolean {
  return grantsOf(caller, permission).some(({ apps }) => apps === 'all' || apps(app));
}

export function mayForAllApps(caller: Caller, permission: Permission): boolean {
  return grantsOf(caller, permission).some(({ apps }) => apps === 'all');
}

export function hasAnyGrant(caller: Caller, permission: Permission): boolean {
  return grantsOf(caller, permission).length > 0;
}
