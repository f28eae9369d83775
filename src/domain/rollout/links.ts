import { parseAppId } from '../common/app-id.js';
import { commitUrl } from '../common/forge-links.js';
import type { RolloutResult } from './result.js';

/** The URLs have no trailing slash. */
export interface LinkBases {
  temporalUiUrl?: string;
  temporalNamespace?: string;
  argoUiUrl?: string;
}

export interface Link {
  label: string;
  url: string;
}

/** Half a surrogate pair, which a refused request may hold, would make `encodeURIComponent` throw. */
const pathSegment = (text: string): string => encodeURIComponent(text.replace(/\p{Cs}/gu, '\uFFFD'));

export function argoAppUrl(argoUiUrl: string, app: string): string {
  const { namespace, name } = parseAppId(app);
  // The app of a rollout that no worker has admitted may lack its namespace.
  return `${argoUiUrl}/applications/${[namespace, name].filter(Boolean).map(pathSegment).join('/')}`;
}

/** Where a person can read more about a rollout. */
export function rolloutLinks(
  { id, app, repository, commit, revision, source, pullRequest }: RolloutResult,
  bases: LinkBases,
): Link[] {
  const { temporalUiUrl, temporalNamespace = 'default', argoUiUrl } = bases;
  const shownCommit = commit ?? revision;
  const urls = {
    Temporal:
      temporalUiUrl && `${temporalUiUrl}/namespaces/${pathSegment(temporalNamespace)}/workflows/${pathSegment(id)}`,
    'Argo CD': argoUiUrl && argoAppUrl(argoUiUrl, app),
    Commit: repository && shownCommit && commitUrl(repository, shownCommit),
    'Pull request': pullRequest?.url,
    'CI run': source?.url,
  };
  return Object.entries(urls).flatMap(([label, url]) => (url ? { label, url } : []));
}
