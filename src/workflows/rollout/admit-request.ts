import { parseDuration } from '../../domain/common/duration.js';
import { checkId } from '../../domain/common/validation.js';
import { KIND_TRAITS } from '../../domain/rollout/kinds.js';
import { NO_WORKER } from '../../domain/rollout/queued.js';
import { DEFAULT_TIMEOUT, parseRequest } from '../../domain/rollout/request.js';
import { activitiesUntil, localThenRemote } from './activities.js';
import { type Admission, type Change, ended } from './change.js';
import { imageChange } from './image-change.js';
import { isLate, waitedBehindOthers } from './late-start.js';
import { startsLateBehindOthers } from './patches.js';
import { readAdmission } from './recorded-results.js';
import { afterRegistryCheck, startRegistryCheck } from './registry-check.js';
import type { Run } from './run.js';

/** Checks the request, and settles which images are written, and how. A dry run ends here. */
export async function admitRequest(run: Run, input: unknown): Promise<Admission> {
  const { status } = run;
  const takenAt = Date.now();
  checkId(status.result.id);
  const request = parseRequest(input);
  const { startedAt } = status.result;
  if (isLate(startedAt) && !(startsLateBehindOthers() && (await waitedBehindOthers(startedAt))))
    return ended(NO_WORKER);

  await status.enterPhase('admitting');
  // The worker's default timeout is known only once `admit` has answered.
  const admitDeadline = takenAt + (parseDuration(request.timeout ?? '') ?? DEFAULT_TIMEOUT);
  const answer = readAdmission(await localThenRemote(admitDeadline).admit(request, status.result));
  if (answer.kind === 'duplicate-id') return answer;
  const { options } = answer;
  const { kind, warnings, settings } = options;
  status.update({ kind, warnings, unverified: settings.fireAndForget || undefined });

  const { app } = status.result;
  const deadline = takenAt + options.timeout;
  if (request.revision)
    return { kind: 'admitted', change: await existingCommit(run, request.revision, deadline), options, deadline };
  if (request.restore) {
    const { to, from } = request.restore;
    const chosen =
      status.result.release?.goesBack?.to ??
      (await activitiesUntil(deadline).chooseRestore(app, to, request.breakGlass, from));
    status.update(Array.isArray(chosen) ? { images: chosen } : chosen);
  }

  // A stage that goes back is like a rollout's own rollback, which no registry may stop.
  const asksRegistry = options.asksRegistry && !status.result.release?.goesBack;
  const registryCheck = asksRegistry ? startRegistryCheck(run, request, options, deadline) : undefined;
  const { isDryRun } = KIND_TRAITS[kind];
  // A dry run shows the pinned images, and a rollback that is refused must block nothing.
  const refusal = (isDryRun || request.block) && (await registryCheck?.());
  if (refusal) return refusal;
  if (isDryRun) {
    const toOwnBranch = request.branch !== undefined;
    const byPullRequest = request.pullRequest !== undefined;
    const { images, release } = status.result;
    status.update(await activitiesUntil(deadline).planUpdate(app, images, toOwnBranch, byPullRequest, release?.apps));
    return ended({ status: 'planned' });
  }
  // Before the write, so that no pipeline can bring the version back in between.
  if (request.block) await blockLeftVersions(run, request.block, deadline);
  const change = imageChange(run, request, options);
  return {
    kind: 'admitted',
    change: registryCheck ? afterRegistryCheck(registryCheck, change) : change,
    options,
    deadline,
  };
}

/** The change of `slipway verify`, which git holds already. */
async function existingCommit({ status }: Run, revision: string, deadline: number): Promise<Change> {
  const { change, verifies } = await activitiesUntil(deadline).findRevision(status.result.app, revision);
  status.update({ revision: change.commit, repository: change.repoURL });
  return { write: async () => ({ kind: 'to-verify', images: [], change, verifies }) };
}

async function blockLeftVersions({ status }: Run, reason: string, deadline: number): Promise<void> {
  const blocked = await activitiesUntil(deadline).blockLeftVersions(status.result, reason);
  const warnings = blocked.length > 0 ? [] : ['Git holds these images already, so no version was blocked.'];
  status.update({ blocked, warnings });
}
