// What the worker's settings say about access. `config/sections/auth.ts` reads the file's part.
import type { ArgoNamespaces } from '../domain/common/app-id.js';
import type { Secret, Secrets } from '../domain/common/secret.js';
import type { Permission } from './caller.js';
import type { Providers } from './providers.js';

/** In a grant's `issuer` and in a subject, the name of the provider at which people sign in. */
export const LOGIN_ISSUER = 'login';
/** In a subject, sets a shared-secret JWT apart from the issuer whose name its `sub` starts with. */
export const SHARED_SECRET_ISSUER = 'jwt';

export interface IssuerConfig {
  name: string;
  /** Exactly as in its tokens' `iss`. */
  issuer: string;
  audience: string[];
}

export interface LoginConfig {
  issuer: string;
  clientId: string;
  clientSecret: Secret;
  /** Absent for the usual ones, as far as the provider has them. */
  scopes?: string[];
  sessionMs: number;
}

export interface GrantConfig {
  issuer: string;
  /** For each claim, the values of which the caller must have one. */
  claims: Record<string, string[]>;
  allow: Permission[];
  /** For `matchesAppPattern`. */
  apps: string[];
}

export interface AuthConfig {
  anonymous: 'read' | 'none';
  issuers: IssuerConfig[];
  login?: LoginConfig;
  grants: GrantConfig[];
}

export interface AuthSettings {
  http: { deployTokens?: Secrets; jwtSecrets?: Secrets };
  argoNamespaces: ArgoNamespaces;
  /** As the configuration file has it now. */
  auth(): AuthConfig;
  /** Of each Argo CD but the default one. */
  argoNames(): string[];
  providers: Providers;
}

export const hasLogin = (settings: AuthSettings): boolean => settings.auth().login !== undefined;
