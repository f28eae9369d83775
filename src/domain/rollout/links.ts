import { parseAppId } from '../common/app-id.js';
import { commitUrl } from '../common/forge-links.js';
import type { ReleaseResult } from '../release/result.js';
import type { RolloutResult } from './result.js';
import { pullRequestLink } from './review.js';

/** The URLs have no trailing slash. */
export interface LinkBases {
  /** Of slipway's own page. */
  publicUrl?: string;
  temporalUiUrl?: string;
  temporalNamespace?: string;
  argoUiUrl?: string;
  /** Of the Argo CDs that have a name. */
  argoUiUrls?: (argo: string) => string | undefined;
}

export interface Link {
  label: string;
  url: string;
}

/** Half a surrogate pair, which a refused request may hold, would make `encodeURIComponent` throw. */
const pathSegment = (text: string): string => encodeURIComponent(text.replace(/\p{Cs}/gu, '\uFFFD'));

/** The app's page in its own Argo CD, if that one's address is known. */
export function argoAppUrl({ argoUiUrl, argoUiUrls }: LinkBases, app: string): string | undefined {
  const { argo, namespace, name } = parseAppId(app);
  const base = argo ? argoUiUrls?.(argo) : argoUiUrl;
  // The app of a rollout that no worker has admitted may lack its namespace.
  return base && `${base}/applications/${[namespace, name].filter(Boolean).map(pathSegment).join('/')}`;
}

/** The page of a rollout or a release in the Temporal UI. */
function workflowUrl({ temporalUiUrl, temporalNamespace = 'default' }: LinkBases, id: string): string | undefined {
  return temporalUiUrl && `${temporalUiUrl}/namespaces/${pathSegment(temporalNamespace)}/workflows/${pathSegment(id)}`;
}

/** The view of a rollout or a release on slipway's own page. */
export function viewUrl({ publicUrl }: LinkBases, view: 'rollout' | 'release', id: string): string | undefined {
  return publicUrl && `${publicUrl}/?${view}=${pathSegment(id)}`;
}

function knownLinks(urls: Record<string, string | undefined>): Link[] {
  return Object.entries(urls).flatMap(([label, url]) => (url ? { label, url } : []));
}

/** Where a person can read more about a rollout. */
export function rolloutLinks(result: RolloutResult, bases: LinkBases): Link[] {
  const { id, app, repository, commit, revision, source, pullRequest, rollbackPullRequest, rollback } = result;
  const shownCommit = commit ?? revision;
  return knownLinks({
    slipway: viewUrl(bases, 'rollout', id),
    Temporal: workflowUrl(bases, id),
    'Argo CD': argoAppUrl(bases, app),
    Commit: repository && shownCommit && commitUrl(repository, shownCommit),
    'Pull request': pullRequestLink(pullRequest),
    'Rollback pull request': pullRequestLink(rollbackPullRequest ?? rollback?.pullRequest),
    'CI run': source?.url,
  });
}

export function releaseLinks({ id, source }: ReleaseResult, bases: LinkBases): Link[] {
  return knownLinks({
    slipway: viewUrl(bases, 'release', id),
    Temporal: workflowUrl(bases, id),
    'CI run': source?.url,
  });
}
