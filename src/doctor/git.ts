// The doctor's checks that slipway may push to the repositories of the managed apps.
import type { Application } from '../domain/common/application.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { repositoryKey, type Target, withoutCredentials } from '../domain/common/files.js';
import { settingsOf } from '../domain/rollout/annotations.js';
import type { Credentials } from '../git/credentials.js';
import type { Repositories } from '../git/types.js';
import { allWriteTargets } from '../manifests/index.js';
import { check } from './check.js';

const MAX_REPOSITORIES = 20;

export async function checkGit(
  apps: Application[],
  repositories: Repositories,
  credentials: Credentials,
): Promise<Diagnosis[]> {
  const targets = onePerRepository(apps.flatMap(managedTargets));
  if (targets.length === 0)
    return [{ name: 'git', ok: true, detail: 'no managed Application, so no repository to try' }];
  const checks = chooseTargets(targets, credentials).map((target) =>
    check('git', async () => {
      await repositories.checkPush(target);
      return `may push to ${withoutCredentials(target.repoURL)}`;
    }),
  );
  return Promise.all(checks);
}

/** Takes one repository of each entry first, so that a long list does not leave a credential untried. */
export function chooseTargets(targets: Target[], credentials: Credentials): Target[] {
  const allowed = targets.filter(({ repoURL }) => credentials.entryFor(repoURL));
  // Other teams' repositories may be left out on purpose, but not all of them.
  if (allowed.length === 0) return targets.slice(0, MAX_REPOSITORIES);
  const onePerEntry = new Map(allowed.map((target) => [credentials.entryFor(target.repoURL), target]));
  return [...new Set([...onePerEntry.values(), ...allowed])].slice(0, Math.max(MAX_REPOSITORIES, onePerEntry.size));
}

/** None for an app with a malformed annotation or source, which `doctor APP` reports. */
function managedTargets(app: Application): Target[] {
  try {
    return settingsOf(app).managed ? allWriteTargets(app) : [];
  } catch {
    return [];
  }
}

function onePerRepository(targets: Target[]): Target[] {
  return [...new Map(targets.map((target) => [repositoryKey(target.repoURL), target])).values()];
}
