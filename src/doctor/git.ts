// The doctor's checks that slipway can write each branch of the managed apps, by a push or by a pull request.
import { mapBounded } from '../async.js';
import { appId } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { repositoryKey, type Target, withoutCredentials } from '../domain/common/files.js';
import { shortList } from '../domain/common/text.js';
import { settingsOf } from '../domain/rollout/annotations.js';
import type { PullRequestMode } from '../domain/rollout/request.js';
import { createForges } from '../forge/forges.js';
import type { Forges, SignatureRule } from '../forge/types.js';
import { type Credentials, sharesLoginWithApi } from '../git/credentials.js';
import { PROTECTED_BRANCH_REMEDY } from '../git/decline.js';
import { checkSigningKey } from '../git/signing.js';
import type { Repositories } from '../git/types.js';
import { allWriteTargets } from '../manifests/index.js';
import { check, silentLog } from './check.js';

/** Trying git takes a fetch, so only so many branches are tried. Their forges are asked about all of them. */
const MAX_FETCHED_BRANCHES = 20;
const MAX_NAMED_APPS = 5;

/** A branch, with the managed apps that write it. */
interface WrittenBranch extends Target {
  writers: { app: string; pullRequest?: PullRequestMode }[];
}

interface Adapters {
  repositories: Repositories;
  credentials: Credentials;
  forges: Forges;
}

export async function checkGit(
  apps: Application[],
  repositories: Repositories,
  credentials: Credentials,
): Promise<Diagnosis[]> {
  const branches = writtenBranches(apps);
  if (branches.length === 0)
    return [{ name: 'git', ok: true, detail: 'no managed Application, so no repository to try' }];
  const adapters = { repositories, credentials, forges: createForges({ credentials, log: silentLog }) };
  const chosen = chooseTargets(branches, credentials);
  const others = branches.filter((branch) => !chosen.includes(branch) && repositories.allows(branch.repoURL));
  const tryGitFirst = async (branch: WrittenBranch): Promise<string> => {
    // A push that changes nothing tries the credentials, but no rule of the branch.
    await repositories.checkPush(branch);
    return describeAccess(branch, adapters);
  };
  const [tried, asked, signing] = await Promise.all([
    Promise.all(chosen.map((branch) => check('git', () => tryGitFirst(branch)))),
    mapBounded(others, MAX_FETCHED_BRANCHES, (branch) => check('git', () => describeAccess(branch, adapters))),
    checkSigning(branches, credentials),
  ]);
  adapters.forges.close();
  return [...tried, ...asked.filter(({ ok }) => !ok), ...signing];
}

/** Takes one branch of each entry first, and then one of each repository, so that a long list leaves no credential untried. */
export function chooseTargets<T extends Target>(targets: T[], credentials: Credentials): T[] {
  const allowed = targets.filter(({ repoURL }) => credentials.entryFor(repoURL));
  // Other teams' repositories may be left out on purpose, but not all of them.
  if (allowed.length === 0) return targets.slice(0, MAX_FETCHED_BRANCHES);
  const onePerEntry = new Map(allowed.map((target) => [credentials.entryFor(target.repoURL), target]));
  const onePerRepository = new Map(allowed.map((target) => [repositoryKey(target.repoURL), target]));
  const ordered = new Set([...onePerEntry.values(), ...onePerRepository.values(), ...allowed]);
  return [...ordered].slice(0, Math.max(MAX_FETCHED_BRANCHES, onePerEntry.size));
}

function writtenBranches(apps: Application[]): WrittenBranch[] {
  const branches = new Map<string, WrittenBranch>();
  for (const app of apps) {
    for (const target of managedTargets(app)) {
      const key = `${repositoryKey(target.repoURL)} ${target.branch}`;
      const branch = branches.get(key) ?? { ...target, writers: [] };
      branch.writers.push({ app: appId(app), pullRequest: settingsOf(app).pullRequest });
      branches.set(key, branch);
    }
  }
  return [...branches.values()];
}

/** None for an app with a malformed annotation or source, which `doctor APP` reports. */
function managedTargets(app: Application): Target[] {
  try {
    return settingsOf(app).managed ? allWriteTargets(app) : [];
  } catch {
    return [];
  }
}

/** What the forge says of the ways in which the branch's apps write it. Throws if one of them cannot work. */
async function describeAccess({ repoURL, branch, writers }: WrittenBranch, adapters: Adapters): Promise<string> {
  const url = withoutCredentials(repoURL);
  const entry = adapters.credentials.entryFor(repoURL);
  const pushers = writers.filter(({ pullRequest }) => !pullRequest).map(({ app }) => app);
  const usesPullRequests = pushers.length < writers.length;
  if (!entry?.forge && !usesPullRequests)
    return `may push to ${url}, unless ${branch || 'HEAD'} is protected, which only a forge in its entry can tell`;

  const forge = adapters.forges.for(repoURL);
  const name = await branchName({ repoURL, branch }, adapters.repositories);
  const findings: string[] = [];
  if (pushers.length > 0) {
    const mayPush = await forge.mayPush(name);
    // An SSH key, say, may belong to another account than the API's token does.
    const isCertain = mayPush !== undefined && entry !== undefined && sharesLoginWithApi(entry);
    if (mayPush && isCertain) findings.push(`may push to ${name} of ${url}`);
    else if (mayPush)
      findings.push(`the API's account may push to ${name} of ${url}, but the forge does not tell if git's may`);
    else if (isCertain)
      throw new Error(
        `${name} of ${url} is protected, so slipway cannot push for ${named(pushers)}: ${PROTECTED_BRANCH_REMEDY}.`,
      );
    else
      findings.push(
        `${name} of ${url} is protected, and the forge does not tell whether slipway's push is exempt: ` +
          `if it is not, ${named(pushers)} will need the annotation slipway/pull-request`,
      );
  }
  if (usesPullRequests) {
    const willMerge = writers.some(({ pullRequest }) => pullRequest === 'merge');
    await forge.checkAccess(name, { willMerge });
    findings.push(`reaches the forge's API, for pull requests into ${name} of ${url}`);
  }
  const signing = { hasKey: entry?.signingKey !== undefined, pushes: pushers.length > 0 };
  findings.push(...signatureFindings(await forge.signatureRule(name), `${name} of ${url}`, signing));
  return findings.join('; ');
}

/** Throws where an unsigned commit is certain to be refused. A forge may sign a squash itself. */
function signatureFindings(
  rule: SignatureRule,
  branch: string,
  { hasKey, pushes }: { hasKey: boolean; pushes: boolean },
): string[] {
  if (rule === 'none') return [];
  if (rule === 'unknown')
    return hasKey ? [] : ["the forge does not tell slipway's account whether it takes unsigned commits"];
  if (hasKey)
    return [
      "it takes only signed commits, so the forge must know the signingKey for SLIPWAY_GIT_COMMIT_EMAIL's account",
    ];
  if (!pushes && rule === 'branch')
    return ['it takes only signed commits, so without a signingKey the forge may refuse the merge'];
  throw new Error(
    `${branch} takes only signed commits, and slipway's are unsigned: give the repository a signingKey that the forge knows for SLIPWAY_GIT_COMMIT_EMAIL's account.`,
  );
}

async function branchName({ repoURL, branch }: Target, repositories: Repositories): Promise<string> {
  const name = branch === 'HEAD' || !branch ? await repositories.defaultBranch(repoURL) : branch;
  if (!name) throw new Error(`${withoutCredentials(repoURL)} has no default branch: set the source's targetRevision.`);
  return name.replace(/^refs\/heads\//, '');
}

const named = (apps: string[]): string => shortList([...new Set(apps)], MAX_NAMED_APPS);

function checkSigning(targets: Target[], credentials: Credentials): Promise<Diagnosis[]> {
  const entries = new Set(targets.flatMap(({ repoURL }) => credentials.entryFor(repoURL) ?? []));
  const checks = [...entries]
    .filter((entry) => entry.signingKey)
    .map((entry) =>
      check('signing', async () => `signs commits for ${entry.prefix.url} with ${await checkSigningKey(entry)}`),
    );
  return Promise.all(checks);
}
