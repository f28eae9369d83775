// OIDC's authorization code flow with PKCE, against the provider of `auth.login`.
import * as oidc from 'openid-client';
import { IssuerUnavailable, messageOf, quoted, UsageError } from '../domain/common/errors.js';
import type { Claims } from './grants.js';
import { newSession, type Session } from './session.js';
import { type AuthSettings, LOGIN_ISSUER, type LoginConfig } from './settings.js';

const USUAL_SCOPES = ['profile', 'email', 'groups'];

/** What the end of a login must know of its start. */
export interface LoginAttempt {
  redirectUri: string;
  state: string;
  nonce: string;
  verifier: string;
}

export function scopesFor({ scopes }: LoginConfig, { scopes_supported: known }: oidc.ServerMetadata): string[] {
  return [...new Set(['openid', ...(scopes ?? USUAL_SCOPES.filter((scope) => known?.includes(scope) ?? true))])];
}

/** Not kept, so that a rotated client secret applies at once. */
async function clientFor(login: LoginConfig, { providers }: AuthSettings): Promise<oidc.Configuration> {
  const provider = providers.for(login.issuer);
  const { metadata } = await provider.current();
  // Providers disagree on how the Basic header is encoded, so the secret goes in the body where that is allowed.
  const takesBody = metadata.token_endpoint_auth_methods_supported?.includes('client_secret_post') ?? true;
  const authentication = (takesBody ? oidc.ClientSecretPost : oidc.ClientSecretBasic)(await login.clientSecret());
  const client = new oidc.Configuration(metadata, login.clientId, undefined, authentication);
  client[oidc.customFetch] = (url, { method, headers, body }) =>
    provider.request(url, { method, headers, body: body as URLSearchParams | undefined });
  if (login.issuer.startsWith('http:')) oidc.allowInsecureRequests(client);
  return client;
}

/** `url` is the provider's page for signing in. */
export async function beginLogin(
  login: LoginConfig,
  redirectUri: string,
  settings: AuthSettings,
): Promise<{ url: URL; attempt: LoginAttempt }> {
  const client = await clientFor(login, settings);
  const [state, nonce, verifier] = [oidc.randomState(), oidc.randomNonce(), oidc.randomPKCECodeVerifier()];
  const url = oidc.buildAuthorizationUrl(client, {
    redirect_uri: redirectUri,
    scope: scopesFor(login, client.serverMetadata()).join(' '),
    state,
    nonce,
    code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
  });
  return { url, attempt: { redirectUri, state, nonce, verifier } };
}

function failureOf(error: unknown): Error {
  const { cause } = error as { cause?: unknown };
  if (cause instanceof IssuerUnavailable) return cause;
  const isProvidersWord = error instanceof oidc.AuthorizationResponseError || error instanceof oidc.ResponseBodyError;
  const why = isProvidersWord
    ? `the provider said ${quoted([error.error, error.error_description].filter(Boolean).join(': '))}`
    : messageOf(cause instanceof Error ? cause : error).replace(/\.$/, '');
  return new UsageError(`The login failed: ${why}. Sign in again, and if it fails again, check auth.login.`);
}

/** Some providers give the groups only as userinfo. Its failure matters only if a grant needs what the ID token lacks. */
async function withUserInfo(
  client: oidc.Configuration,
  accessToken: string,
  idToken: oidc.IDToken,
  settings: AuthSettings,
): Promise<Claims> {
  if (!client.serverMetadata().userinfo_endpoint) return idToken;
  try {
    return { ...(await oidc.fetchUserInfo(client, accessToken, idToken.sub)), ...idToken };
  } catch (error) {
    const grants = settings.auth().grants.filter(({ issuer }) => issuer === LOGIN_ISSUER);
    if (grants.flatMap(({ claims }) => Object.keys(claims)).every((claim) => claim in idToken)) return idToken;
    throw error;
  }
}

/** `query` is the provider's answer. It accepts each code once. Throws `UsageError` or `IssuerUnavailable`. */
export async function finishLogin(
  login: LoginConfig,
  { redirectUri, state, nonce, verifier }: LoginAttempt,
  query: string,
  settings: AuthSettings,
): Promise<Session> {
  const client = await clientFor(login, settings);
  try {
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier, idTokenExpected: true };
    const tokens = await oidc.authorizationCodeGrant(client, new URL(`${redirectUri}?${query}`), checks);
    const claims = await withUserInfo(client, tokens.access_token, tokens.claims() as oidc.IDToken, settings);
    return newSession(claims, settings.auth().grants, Date.now() + login.sessionMs);
  } catch (error) {
    throw failureOf(error);
  }
}
