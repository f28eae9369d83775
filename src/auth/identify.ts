// From a request's headers to its caller.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { type ArgoNamespaces, qualify } from '../domain/common/app-id.js';
import { messageOf } from '../domain/common/errors.js';
import type { Caller, Grant, Permission } from './caller.js';
import type { AuthSettings } from './settings.js';
import { type JwtClaims, verifyJwt } from './shared-secret-jwt.js';

export type { AuthSettings };

const READ_ALL_APPS: Grant = { allow: ['read'], apps: 'all' };

/** Without `approve`, since a shared secret does not prove who approved. */
const SHARED_SECRET_PERMISSIONS: Permission[] = ['deploy', 'release', 'lock', 'break-glass'];

const sharedSecretGrants = (apps: Grant['apps']): Grant[] => [
  READ_ALL_APPS,
  { allow: SHARED_SECRET_PERMISSIONS, apps },
];

function deployTokenCaller(subject?: string): Caller {
  return { kind: 'deploy-token', subject, grants: sharedSecretGrants('all') };
}

function jwtCaller({ subject, allowedApps }: JwtClaims, argoNamespaces: ArgoNamespaces): Caller {
  if (!allowedApps) return { kind: 'jwt', subject, grants: sharedSecretGrants('all') };
  const allowed = new Set(allowedApps.map((app) => qualify(app, argoNamespaces)));
  return { kind: 'jwt', subject, grants: sharedSecretGrants((app) => allowed.has(qualify(app, argoNamespaces))) };
}

function anonymousCaller({ http }: AuthSettings, headers: IncomingHttpHeaders, rejection?: string): Caller {
  function denial(): string {
    if (!http.deployTokens && !http.jwtSecrets)
      return 'This worker accepts no credential: set SLIPWAY_DEPLOY_TOKEN or SLIPWAY_JWT_SECRET on it.';
    if (rejection) return rejection;
    if (headers.authorization) return 'The token is not a deploy token of this worker.';
    return 'This needs a credential: send a deploy token or a JWT as "Authorization: Bearer".';
  }
  return { kind: 'anonymous', grants: [READ_ALL_APPS], rejection, denial: denial() };
}

/** Compares digests, so that the time shows neither a token's length nor which one matched. */
async function isDeployToken(given: string, { http }: AuthSettings): Promise<boolean> {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  const tokens = (await http.deployTokens?.()) ?? [];
  return tokens.filter((token) => timingSafeEqual(digest(token), digest(given))).length > 0;
}

async function identifyByAuthorization(headers: IncomingHttpHeaders, settings: AuthSettings): Promise<Caller> {
  const anonymous = (rejection?: string): Caller => anonymousCaller(settings, headers, rejection);
  const token = (headers.authorization ?? '').replace(/^bearer(\s+|$)/i, '');
  if (!token) return anonymous();
  if (await isDeployToken(token, settings)) return deployTokenCaller();
  // Not a rejection: a proxy in front may use this header for its own login.
  if (!settings.http.jwtSecrets) return anonymous();
  if (token.split('.').length !== 3) return anonymous('The token is neither a deploy token of this worker nor a JWT.');
  try {
    return jwtCaller(await verifyJwt(token, await settings.http.jwtSecrets()), settings.argoNamespaces);
  } catch (error) {
    return anonymous(`The JWT was not accepted: ${messageOf(error)}`);
  }
}

/**
 * One good credential is enough, even beside a bad one. A caller with only bad ones is anonymous and can still read,
 * because a JWT may expire while its rollout is followed.
 */
export async function identify(headers: IncomingHttpHeaders, settings: AuthSettings): Promise<Caller> {
  const caller = await identifyByAuthorization(headers, settings);
  const argoWatcherToken = String(headers['argo_watcher_deploy_token'] ?? '');
  if (!argoWatcherToken) return caller;
  if (await isDeployToken(argoWatcherToken, settings)) return deployTokenCaller(caller.subject);
  if (caller.kind !== 'anonymous') return caller;
  return anonymousCaller(
    settings,
    headers,
    'The header ARGO_WATCHER_DEPLOY_TOKEN is not a deploy token of this worker.',
  );
}
