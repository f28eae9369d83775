import { once } from 'node:events';
import { activityInfo, cancellationDetails } from '@temporalio/activity';
import { orElse, pause, within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import { type Target, withoutCredentials } from '../domain/common/files.js';
import type { Expectation } from '../domain/judge/expectation.js';
import { type ImageClaim, supersededBy } from '../domain/rollout/claims.js';
import { type Outcome, outcomeFor } from '../domain/rollout/result.js';
import type { Edit, UpdateOutcome } from '../git/types.js';
import type { Ledger } from '../ledger/types.js';
import { unifiedDiff } from '../manifests/index.js';
import { ImagePlanner, type PlannerDependencies } from '../writeback/image-planner.js';
import { type ImageEdit, imageUpdate, type ImageUpdate, type ImageWrite, MovedOn } from '../writeback/image-update.js';
import { heartbeating } from './heartbeat.js';
import { newerClaim } from './supersede.js';

export interface Written extends Omit<ImageEdit, keyof Edit> {
  change: NonNullable<Expectation['change']>;
}

/** Without an `outcome`, the rollout's own cancel or supersession stopped it. */
export interface NotWritten {
  outcome?: Outcome;
  mayHaveLanded: boolean;
}

export interface GitActivities {
  planUpdate(app: string, images: string[]): Promise<{ diff: string; previousImages: string[]; warnings: string[] }>;
  updateGit(order: ImageWrite): Promise<Written | NotWritten>;
  /** Learns what became of an `updateGit` that never reported. Writes nothing. */
  findCommit(order: ImageWrite): Promise<Written | NotWritten>;
}

const SEARCH_TIME = 5 * SECOND;

function report(target: Target, outcome: UpdateOutcome<ImageEdit>): Written | NotWritten {
  const repoURL = withoutCredentials(target.repoURL);
  switch (outcome.kind) {
    case 'pushed':
    case 'unchanged': {
      const { commit, branch, edit } = outcome;
      const change = { repoURL, branch, commit, committed: outcome.kind === 'pushed' };
      return { change, previousImages: edit.previousImages, warnings: edit.warnings, partial: edit.partial };
    }
    case 'overtaken':
      return { outcome: supersededBy({ id: outcome.by.rollout, images: outcome.by.images }), mayHaveLanded: false };
    case 'withdrawn':
      return { mayHaveLanded: outcome.mayHaveLanded };
    case 'rejected':
      return {
        outcome: outcomeFor('git-rejected', outcome.message),
        mayHaveLanded: false,
      };
    case 'unreachable':
      return {
        outcome: outcomeFor(
          'git-unreachable',
          `The push to ${repoURL} did not get through before the timeout: ${outcome.message}`,
        ),
        mayHaveLanded: outcome.mayHaveLanded,
      };
  }
}

export function createGitActivities(dependencies: PlannerDependencies & { ledger: Ledger }): GitActivities {
  const { repositories, ledger, registryProxy } = dependencies;

  /** Finding the target may need Argo CD and git. Their outages are ridden out here, where it is certain that nothing was pushed. */
  async function prepare(order: ImageWrite, signal: AbortSignal): Promise<ImageUpdate | NotWritten> {
    const stopped = once(signal, 'abort').then(() => undefined);
    let outage: Outage | undefined;
    while (!signal.aborted && (!outage || Date.now() < order.deadline)) {
      const late = new Outage(
        dependencies.argo.whyUnavailable() ? 'argo-unreachable' : 'git-unreachable',
        'No answer came in time.',
      );
      try {
        const patience = Math.max(order.deadline - Date.now(), SECOND);
        const update = await within(
          patience,
          Promise.race([imageUpdate(dependencies, order), stopped]),
          outage ?? late,
        );
        if (update) return update;
      } catch (error) {
        if (!(error instanceof Outage) || error.code === 'git-rejected') throw error;
        outage = error;
        await pause(Math.min(SECOND, order.deadline - Date.now()), signal);
      }
    }
    const outcome =
      outage &&
      outcomeFor(outage.code, `The timeout passed before slipway could read the app's sources: ${outage.message}`);
    return { outcome, mayHaveLanded: false };
  }

  async function push(order: ImageWrite, signal: AbortSignal): Promise<Written | NotWritten> {
    const { rollout, step } = order;
    let newer: ImageClaim | undefined;
    async function stillWanted(): Promise<boolean> {
      if (step === 'rollback') newer = await newerClaim(ledger, rollout, step, registryProxy);
      if (!newer && (await ledger.isWanted(rollout.id))) return true;
      // The workflow may never hear from the newer rollout that had it marked as stopping.
      newer ??= await newerClaim(ledger, rollout, step, registryProxy);
      return false;
    }
    try {
      const update = await prepare(order, signal);
      if (!('target' in update)) return update;
      const reported = report(update.target, await repositories.update({ ...update, stillWanted, signal }));
      return newer && !('change' in reported) ? { ...reported, outcome: supersededBy(newer) } : reported;
    } catch (error) {
      if (!(error instanceof MovedOn)) throw error;
      return {
        outcome: outcomeFor(
          'superseded',
          "Git no longer holds this rollout's images, so there is nothing of it to undo.",
        ),
        mayHaveLanded: false,
      };
    }
  }

  async function search(order: ImageWrite): Promise<Written | NotWritten> {
    const update = await imageUpdate(dependencies, order);
    const where = { ...update.target, branch: order.branch ?? update.target.branch };
    if (!(await repositories.find(where, update.stamp))) return { mayHaveLanded: false };
    const looking = {
      deadline: Date.now() + SEARCH_TIME,
      stillWanted: () => Promise.resolve(false),
      signal: new AbortController().signal,
    };
    const found = report(update.target, await repositories.update({ ...update, ...looking }));
    return 'change' in found ? found : { mayHaveLanded: true };
  }

  const findCommit = (order: ImageWrite): Promise<Written | NotWritten> =>
    orElse(search(order), SEARCH_TIME, { mayHaveLanded: true });

  return {
    findCommit,

    planUpdate: (app, images) =>
      heartbeating(async () => {
        const planner = await ImagePlanner.of(dependencies, app);
        const { target, changes, previousImages, warnings } = await planner.plan(images);
        await repositories.checkBranch(target);
        return { diff: unifiedDiff(changes), previousImages, warnings };
      }),

    updateGit: (order) =>
      heartbeating(async (signal) => {
        const reported = await push(order, signal);
        if ('change' in reported) return reported;
        // A worker that shuts down hands the step over, where a cancel ends it.
        if (!cancellationDetails()?.cancelRequested) signal.throwIfAborted();
        if (activityInfo().attempt === 1) return reported;
        const earlier = await findCommit(order);
        return 'change' in earlier
          ? earlier
          : { ...reported, mayHaveLanded: earlier.mayHaveLanded || reported.mayHaveLanded };
      }),
  };
}
