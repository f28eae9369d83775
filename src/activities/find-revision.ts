import { findApp } from '../argo/find-app.js';
import { type Application, sourcesOf } from '../domain/common/application.js';
import { Refusal } from '../domain/common/errors.js';
import { REPOSITORY_SETTINGS, type Target, withoutCredentials } from '../domain/common/files.js';
import type { Expectation } from '../domain/judge/expectation.js';
import { describeTarget, isGit, shortBranch, targetOf } from '../manifests/revisions.js';
import { resourcesChangedBy } from '../writeback/changed-resources.js';
import type { PlannerDependencies } from '../writeback/image-planner.js';
import { withHeartbeat } from './heartbeat.js';

export type FoundRevision = Required<Pick<Expectation, 'change' | 'verifies'>>;

export interface RevisionActivities {
  /** Finds a commit, whose id may be abbreviated, on the branch of one of the app's sources. */
  findRevision(app: string, revision: string): Promise<FoundRevision>;
}

function notFound(app: string, revision: string, searched: Target[], forbidden: Target[]): Refusal {
  if (forbidden.length > 0) {
    const urls = forbidden.map(({ repoURL }) => withoutCredentials(repoURL)).join(' or ');
    return new Refusal(
      'cannot-write',
      `slipway may not read ${urls}, where the commit ${revision} could be: add it to ${REPOSITORY_SETTINGS}.`,
    );
  }
  if (searched.length === 0)
    return new Refusal('invalid-request', `${app} has no source in git, and so no commit to verify.`);
  return new Refusal(
    'invalid-request',
    `The commit ${revision} is not on what ${app} follows (${searched.map(describeTarget).join(', ')}): push or merge it first. After a squash or a rebase, give the new commit's id.`,
  );
}

export function createRevisionActivities(dependencies: PlannerDependencies): RevisionActivities {
  const { argo, repositories } = dependencies;

  async function branchOf({ repoURL, branch }: Target): Promise<string> {
    return branch === 'HEAD' ? ((await repositories.defaultBranch(repoURL)) ?? branch) : shortBranch(branch);
  }

  async function findOn(
    application: Application,
    target: Target,
    revision: string,
  ): Promise<FoundRevision | undefined> {
    const [commit, another] = await repositories.commitsMatching(target, revision);
    if (!commit) return undefined;
    if (another) throw new Refusal('invalid-request', `Several commits start with ${revision}: give the whole id.`);
    const changed = await resourcesChangedBy(dependencies, application, target, commit.id);
    const repoURL = withoutCredentials(target.repoURL);
    return {
      change: { repoURL, branch: await branchOf(target), commit: commit.id, committed: false },
      verifies: { committedAt: commit.time, ...changed },
    };
  }

  return {
    findRevision: (app, revision) =>
      withHeartbeat(async () => {
        const application = await findApp(argo.for(app), app);
        const targets = sourcesOf(application.spec).filter(isGit).map(targetOf);
        const allowed = targets.filter(({ repoURL }) => repositories.allows(repoURL));
        for (const target of allowed) {
          const found = await findOn(application, target, revision);
          if (found) return found;
        }
        throw notFound(
          app,
          revision,
          allowed,
          targets.filter((target) => !allowed.includes(target)),
        );
      }),
  };
}
