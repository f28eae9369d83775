// Argo CD refuses to sync an unsigned head for a project that requires signatures, so one push would block all its apps.
// It trusts only the GnuPG keys that the project lists, so the SSH signature of a `signingKey` does not help.
import picomatch from 'picomatch';
import type { ArgoConnections, SigningRules } from '../argo/types.js';
import { appId } from '../domain/common/app-id.js';
import { type Application, sourcesOf } from '../domain/common/application.js';
import { Refusal } from '../domain/common/errors.js';
import { branchName, repositoryKey, type Target, withoutCredentials } from '../domain/common/files.js';
import type { Repositories } from '../git/types.js';
import { editedSources } from '../manifests/index.js';

export function requiresSignature({ signatureKeys, sourceIntegrity }: SigningRules, repoURL: string): boolean {
  if (!sourceIntegrity?.git) return Boolean(signatureKeys?.length);
  // In Argo CD's patterns `*` also matches `/`.
  const matches = (pattern: string): boolean =>
    pattern !== '' && picomatch.isMatch(repoURL.replaceAll('/', '\0'), pattern.replaceAll('/', '\0'), { dot: true });
  return (sourceIntegrity.git.policies ?? []).some(({ repos = [], gpg }) => {
    const isExcluded = repos.some(({ url }) => url.startsWith('!') && matches(url.slice(1)));
    const isIncluded = repos.some(({ url }) => !url.startsWith('!') && matches(url));
    return isIncluded && !isExcluded && gpg !== undefined && gpg.mode !== 'none';
  });
}

interface FollowedBranch {
  app: Application;
  repoURL: string;
  /** The `repositoryKey`. */
  repository: string;
  branch: string;
  /** Equal for the apps to which the same rules apply. */
  group: string;
}

/** Each write goes through every app. A changed Application is a new object. */
const followedByApp = new WeakMap<Application, FollowedBranch[]>();

function branchesFollowedBy(app: Application): FollowedBranch[] {
  const followed =
    followedByApp.get(app) ??
    [...sourcesOf(app.spec), ...editedSources(app)].map(({ repoURL, targetRevision }) => {
      const branch = branchName(targetRevision);
      const group = JSON.stringify([app.argo, app.spec.project, repoURL, branch]);
      return { app, repoURL, repository: repositoryKey(repoURL), branch, group };
    });
  followedByApp.set(app, followed);
  return followed;
}

/** One app of each group that follows the target, or may do so by way of `HEAD`. */
function followersOf(target: Target, apps: Application[]): FollowedBranch[] {
  const [repository, branch] = [repositoryKey(target.repoURL), branchName(target.branch)];
  const byGroup = new Map<string, FollowedBranch>();
  for (const app of apps) {
    for (const followed of branchesFollowedBy(app)) {
      if (followed.repository !== repository || byGroup.has(followed.group)) continue;
      if (followed.branch === branch || [branch, followed.branch].includes('HEAD'))
        byGroup.set(followed.group, followed);
    }
  }
  return [...byGroup.values()];
}

/**
 * Why nothing may be pushed to `target`, if a project of one of `apps` says so. The first of them is the one that is written.
 * Throws an `Outage` only for that app's Argo CD, since one that is unavailable must hold up only its own apps.
 */
export async function signatureRefusal(
  { argo, repositories }: { argo: ArgoConnections; repositories: Repositories },
  apps: [Application, ...Application[]],
  target: Target,
  remedy = 'Set slipway/pull-request on the app, if the forge signs its merges with a GnuPG key that the project lists. Otherwise deploy with --branch and sign the merge yourself',
): Promise<Refusal | undefined> {
  const branch = branchName(target.branch);
  const own = argo.for(appId(apps[0]));
  const rulesByProject = new Map<string, Promise<SigningRules>>();
  function rulesOf(app: Application): Promise<SigningRules> {
    const connection = argo.for(appId(app));
    const project = `${argo.all().indexOf(connection)} ${app.spec.project}`;
    const rules =
      rulesByProject.get(project) ??
      connection.signingRules(app).catch((error: unknown) => (connection === own ? Promise.reject(error) : {}));
    rulesByProject.set(project, rules);
    return rules;
  }

  const followers = await Promise.all(
    followersOf(target, apps).map(async (follower) => ({ ...follower, rules: await rulesOf(follower.app) })),
  );
  for (const { app, repoURL, branch: followed, rules } of followers) {
    if (!requiresSignature(rules, repoURL)) continue;
    const isSameBranch =
      followed === branch || [branch, followed].includes((await repositories.defaultBranch(target.repoURL)) ?? '');
    if (!isSameBranch) continue;
    return new Refusal(
      'cannot-write',
      `The project ${app.spec.project || 'default'} of ${appId(app)} requires commits signed with GnuPG, which slipway does not make (a signingKey signs with SSH): a push to ${branch} of ${withoutCredentials(repoURL)} would stop its apps there from syncing. ${remedy}.`,
    );
  }
  return undefined;
}
