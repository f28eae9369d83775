// The doctor's try of each OIDC provider, and its look at grants that cannot mean what was intended.
import { scopesFor } from '../auth/code-flow.js';
import { createProviders, type Providers } from '../auth/providers.js';
import type { AuthConfig, GrantConfig, IssuerConfig, LoginConfig } from '../auth/settings.js';
import type { Config } from '../config.js';
import { parseAppId } from '../domain/common/app-id.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { quoted } from '../domain/common/errors.js';
import { check } from './check.js';

/** Anyone can get a token of these issuers, for any audience. Names can be taken over, and ids cannot. */
const ID_CLAIMS_OF_PUBLIC_ISSUERS: Record<string, string[]> = {
  'https://token.actions.githubusercontent.com': ['repository_id', 'repository_owner_id', 'enterprise_id'],
  'https://gitlab.com': ['project_id', 'namespace_id'],
};

/** Each completes "auth.grants[0] ". */
function faultsOfGrant({ issuer, claims, apps }: GrantConfig, { issuers }: AuthConfig, argoNames: string[]): string[] {
  const faults: string[] = [];
  const url = issuers.find(({ name }) => name === issuer)?.issuer ?? '';
  const idClaims = ID_CLAIMS_OF_PUBLIC_ISSUERS[url];
  if (idClaims && !idClaims.some((claim) => claim in claims))
    faults.push(`could hold for strangers, since anyone can get a token of ${url}: add ${idClaims.join(' or ')}.`);
  for (const value of Object.values(claims).flat())
    if (value.includes('*'))
      faults.push(`has the claim value ${quoted(value)}, in which * is no wildcard: list the values.`);
  for (const app of apps) {
    const { argo } = parseAppId(app);
    if (argo && !argo.includes('*') && !argoNames.includes(argo))
      faults.push(`names ${app}, but there is no Argo CD ${argo}: an app of the default one has no prefix.`);
  }
  return faults;
}

export function checkAuth(
  config: Pick<Config, 'auth' | 'argoNames' | 'publicUrl'>,
  providers: Providers = createProviders(),
): Promise<Diagnosis[]> {
  const auth = config.auth();
  const { issuers, login, grants } = auth;

  async function tryIssuer({ name, issuer }: IssuerConfig): Promise<string> {
    const { keyCount } = await providers.for(issuer).current();
    return `the issuer ${name} publishes ${keyCount} ${keyCount === 1 ? 'key' : 'keys'}`;
  }

  async function tryLogin(login: LoginConfig): Promise<string> {
    const { metadata } = await providers.for(login.issuer).current();
    if (!metadata.authorization_endpoint || !metadata.token_endpoint)
      throw new Error(`${login.issuer} only issues tokens, and nobody can sign in there: move it to auth.issuers.`);
    const redirectUri = `${config.publicUrl ?? 'ADDRESS'}/auth/callback`;
    const scopes = scopesFor(login, metadata).join(' ');
    return `people sign in at ${login.issuer}, with the scopes ${scopes}; the client needs the redirect URI ${redirectUri}, and only a login tries its secret`;
  }

  async function readGrants(): Promise<string> {
    const faults = grants.flatMap((grant, index) =>
      faultsOfGrant(grant, auth, config.argoNames()).map((fault) => `auth.grants[${index}] ${fault}`),
    );
    if (faults.length > 0) throw new Error(faults.join('\n'));
    const anonymous = auth.anonymous === 'read' ? 'everything' : 'nothing';
    return `${grants.length} ${grants.length === 1 ? 'grant' : 'grants'}; without a credential, ${anonymous} can be read`;
  }

  return Promise.all([
    ...issuers.map((issuer) => check('auth', () => tryIssuer(issuer))),
    ...(login ? [check('auth', () => tryLogin(login))] : []),
    ...(issuers.length > 0 || login ? [check('auth', readGrants)] : []),
  ]);
}
