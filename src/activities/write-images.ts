import { once } from 'node:events';
import { activityInfo } from '@temporalio/activity';
import { findApp } from '../argo/find-app.js';
import { retry, within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import { settingsOf } from '../domain/rollout/annotations.js';
import { type ImageClaim, type Precedence, supersededBy } from '../domain/rollout/claims.js';
import { KIND_TRAITS } from '../domain/rollout/kinds.js';
import { outcomeFor, type RolloutResult } from '../domain/rollout/result.js';
import {
  afterWaitingFor,
  NOTHING_TO_ROLL_BACK,
  type NotWritten,
  notWritten,
  type RecordedWriteResult,
  type WriteResult,
} from '../domain/rollout/write-result.js';
import type { Forges } from '../forge/types.js';
import { BranchMovedError } from '../git/branch-target.js';
import { isVersionRange } from '../git/version-range.js';
import type { Ledger } from '../ledger/types.js';
import { diffOf } from '../manifests/index.js';
import { ImagePlanner, type PlannerDependencies } from '../writeback/image-planner.js';
import { imageUpdate, type ImageUpdate, type ImageWrite } from '../writeback/image-update.js';
import { AlreadyReplacedError, writeResultOf } from '../writeback/write-result.js';
import { withHeartbeat } from './heartbeat.js';
import { readPrecedence } from './supersede.js';
import { attemptWrite, COMMIT_SEARCH_TIMEOUT } from './write-attempt.js';

type DryRun = Pick<RolloutResult, 'diff' | 'previousImages' | 'warnings' | 'rendered' | 'whyNotRendered' | 'workloads'>;

export interface GitActivities {
  /** What a write of these images would change. Writes nothing. `together` are apps that get the same images. */
  planUpdate(
    app: string,
    images: string[],
    toOwnBranch?: boolean,
    byPullRequest?: boolean,
    together?: string[],
  ): Promise<DryRun>;
  updateGit(write: ImageWrite): Promise<RecordedWriteResult>;
  /** Finds out what became of an `updateGit` that never reported. Writes nothing. */
  findCommit(write: ImageWrite): Promise<RecordedWriteResult>;
}

const isTemporary = (error: unknown): error is Outage => error instanceof Outage && error.code !== 'git-rejected';

interface Dependencies extends PlannerDependencies {
  ledger: Ledger;
  forges: Forges;
}

export function createGitActivities(dependencies: Dependencies): GitActivities {
  const { argo, repositories, ledger, forges } = dependencies;

  /** Finding the target may need Argo CD and git. Their outages are waited out here, where it is certain that nothing was pushed. */
  async function prepareUpdate(
    write: ImageWrite,
    signal: AbortSignal,
  ): Promise<{ kind: 'prepared'; update: ImageUpdate } | NotWritten> {
    const timeLeft = (): number => Math.max(0, write.deadline - Date.now());
    const aborted = once(signal, 'abort').then(() => Promise.reject(signal.reason));
    aborted.catch(() => undefined);
    let lastOutage: Error | undefined;

    function attempt(): Promise<ImageUpdate> {
      const code = argo.for(write.rollout.app).whyUnavailable() ? 'argo-unreachable' : 'git-unreachable';
      const onTimeout = lastOutage ?? new Outage(code, 'No answer came in time.');
      return within(Math.max(timeLeft(), SECOND), Promise.race([imageUpdate(dependencies, write), aborted]), onTimeout);
    }

    try {
      const update = await retry(attempt, {
        signal,
        maxRetryTime: timeLeft(),
        maxTimeout: SECOND,
        shouldRetry: ({ error }) => isTemporary(error),
        onFailedAttempt: ({ error }) => void (lastOutage = error),
      });
      return { kind: 'prepared', update };
    } catch (error) {
      if (signal.aborted) return notWritten(undefined);
      if (!isTemporary(error)) throw error;
      const message = `The timeout passed before slipway could read the app's sources: ${error.message}`;
      return notWritten(outcomeFor(error.code, message));
    }
  }

  async function precedenceFor({ rollout, step, pullRequest }: ImageWrite): Promise<Precedence> {
    if (!KIND_TRAITS[rollout.kind].supersedes) return { kind: 'may-push' };
    return readPrecedence(dependencies, { ...rollout, byPullRequest: pullRequest !== undefined }, step);
  }

  /** The edit, which refuses to change anything if no pull request can be opened for it. */
  function requiringForge({ target, edit }: ImageUpdate): ImageUpdate['edit'] {
    return async (...args) => {
      const made = await edit(...args);
      if (made.changes.length > 0) forges.for(target.repoURL);
      return made;
    };
  }

  async function push(write: ImageWrite, signal: AbortSignal): Promise<WriteResult> {
    const prepared = await prepareUpdate(write, signal);
    if (prepared.kind === 'not-written') return prepared;
    const { update } = prepared;
    let yieldedTo: ImageClaim | undefined;
    let waitedFor: string | undefined;
    let hasOwnCommit = false;
    const edit = write.pullRequest ? requiringForge(update) : update.edit;
    const isRedo = write.pullRequest?.replaces !== undefined;

    async function stillWanted(): Promise<boolean> {
      hasOwnCommit = true;
      const [isWanted, precedence] = await Promise.all([ledger.isWanted(write.rollout.id), precedenceFor(write)]);
      waitedFor = precedence.kind === 'wait' ? precedence.newer.id : undefined;
      if (precedence.kind === 'may-push') return isWanted;
      // When `stillWanted` throws, the group commit pushes the other updates, and asks again later.
      if (precedence.kind === 'wait' && isWanted)
        throw new Error(`the newer rollout ${precedence.newer.id} has not finished its git step.`);
      // Either the newer rollout holds the images, or it is still in its git step and has told this one to stop.
      yieldedTo = precedence.newer;
      return false;
    }

    try {
      const result = writeResultOf(update.target, await repositories.update({ ...update, edit, stillWanted, signal }));
      // With no earlier attempt, a commit that was found by its trailers is one that a person has amended.
      if (isRedo && result.kind === 'written' && !hasOwnCommit && activityInfo().attempt === 1)
        return notWritten(undefined);
      if (result.kind === 'written' || !yieldedTo) return afterWaitingFor(waitedFor, result);
      return notWritten(supersededBy(yieldedTo), result.mayHaveLanded);
    } catch (error) {
      if (error instanceof AlreadyReplacedError) return notWritten(NOTHING_TO_ROLL_BACK);
      if (error instanceof BranchMovedError && isRedo) return notWritten(undefined);
      throw error;
    }
  }

  async function searchForCommit(write: ImageWrite): Promise<WriteResult> {
    const update = await imageUpdate(dependencies, write, { checksSignature: false });
    const pushedTo = { ...update.target, branch: write.branch ?? update.target.branch };
    if (!(await repositories.find(pushedTo, update.trailers))) return notWritten(undefined);

    // An update that may not push still finds its own commit, and reads `previousImages` from that commit's parent.
    const outcome = await repositories.update({
      ...update,
      deadline: Date.now() + COMMIT_SEARCH_TIMEOUT,
      stillWanted: () => Promise.resolve(false),
      signal: new AbortController().signal,
    });
    const result = writeResultOf(update.target, outcome);
    return result.kind === 'written' ? result : notWritten(undefined, true);
  }

  return {
    planUpdate: (app, images, toOwnBranch, byPullRequest, together) =>
      withHeartbeat(async () => {
        const planner = await ImagePlanner.of(dependencies, app, together);
        const { target, changes, previousImages, warnings, rendered, whyNotRendered, workloads } =
          await planner.dryRun(images);
        if (isVersionRange(target.branch)) await repositories.checkBranch(target);
        if (changes.length > 0 && !toOwnBranch) {
          const needsForge = byPullRequest || settingsOf(await findApp(argo.for(app), app)).pullRequest;
          if (needsForge) forges.for(target.repoURL);
          const refusal = !needsForge && (await planner.signatureRefusal(target));
          if (refusal) throw refusal;
        }
        return { diff: await diffOf(changes, images), previousImages, warnings, rendered, whyNotRendered, workloads };
      }),

    updateGit: (write) =>
      attemptWrite(
        (signal) => push(write, signal),
        () => searchForCommit(write),
      ),

    findCommit: searchForCommit,
  };
}
