import { activityInfo, cancellationDetails } from '@temporalio/activity';
import { commitMessage } from '../domain/commit-message.js';
import { type Files, type OpenFiles, type Target, withoutCredentials } from '../domain/files.js';
import { satisfies } from '../domain/image.js';
import { ended, type Outcome, type RolloutResult } from '../domain/result.js';
import { supersededBy, yieldsTo } from '../domain/rivals.js';
import type { Expectation } from '../domain/verdict.js';
import type { Edit, Stamp, Update, UpdateOutcome } from '../git/types.js';
import type { Ledger } from '../ledger/types.js';
import { unifiedDiff } from '../manifests/index.js';
import { heartbeating } from './heartbeat.js';
import { ImagePlanner, type PlannerDependencies } from './image-planner.js';
import { orElse } from './or-else.js';
import { type Claimant, newerClaim } from './supersede.js';

/** One write of images to git. */
export interface GitOrder {
  rollout: Claimant & Pick<RolloutResult, 'kind' | 'author' | 'subject' | 'breakGlass'>;
  step: Stamp['step'];
  /** For a rollback, not the rollout's own. */
  images: string[];
  branch?: string;
  deadline: number;
}

export interface Written {
  change: NonNullable<Expectation['change']>;
  previousImages: string[];
  warnings: string[];
  /** Whether some images are left for something else to write, as argo-watcher's annotations may say. */
  partial: boolean;
}

/** Without an `outcome`, the rollout's own cancel or supersession stopped it. */
export interface NotWritten {
  outcome?: Outcome;
  mayHaveLanded: boolean;
}

export interface GitActivities {
  planUpdate(app: string, images: string[]): Promise<{ diff: string; previousImages: string[]; warnings: string[] }>;
  updateGit(order: GitOrder): Promise<Written | NotWritten>;
  /** Learns what became of an `updateGit` that never reported. Writes nothing. */
  findCommit(order: GitOrder): Promise<Written | NotWritten>;
}

type ImageEdit = Edit & Omit<Written, 'change'>;

/** A rollback found something else in git than what it was to undo. */
class MovedOn extends Error {}

const SEARCH_TIME = 5000;

const stampOf = ({ rollout: { id, startedAt, app }, step, images }: GitOrder): Stamp => ({
  rollout: id,
  startedAt,
  app,
  step,
  images,
});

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
        outcome: ended('git-rejected', outcome.message),
        mayHaveLanded: false,
      };
    case 'unreachable':
      return {
        outcome: ended(
          'git-unreachable',
          `The push to ${repoURL} did not get through before the timeout: ${outcome.message}`,
        ),
        mayHaveLanded: outcome.mayHaveLanded,
      };
  }
}

export function createGitActivities(dependencies: PlannerDependencies & { ledger: Ledger }): GitActivities {
  const { repositories, ledger, registryProxy } = dependencies;

  async function prepare(order: GitOrder): Promise<Omit<Update<ImageEdit>, 'stillWanted' | 'signal'>> {
    const { rollout, step, images } = order;
    const planner = await ImagePlanner.of(dependencies, rollout.app);
    const target = await planner.target(images);
    async function edit(files: Files, open: OpenFiles): Promise<ImageEdit> {
      const { changes, previousImages, warnings, unwritten } = await planner.plan(images, { target, files, open });
      if (step === 'rollback' && changes.length > 0) {
        const current = await planner.current({ target, files, open });
        if (!rollout.images.every((mine) => current.some((image) => satisfies(image, mine, registryProxy))))
          throw new MovedOn();
      }
      const isRollback = step === 'rollback' || rollout.kind === 'restore';
      return {
        changes,
        previousImages,
        warnings,
        partial: unwritten.length > 0,
        message: commitMessage({ ...rollout, images, previousImages, isRollback }),
      };
    }
    return {
      target,
      edit,
      pushTo: order.branch,
      stamp: stampOf(order),
      author: rollout.author,
      deadline: order.deadline,
      yieldsTo: (other) =>
        !order.branch &&
        other.app === rollout.app &&
        yieldsTo(rollout, step, { ...other, id: other.rollout }, registryProxy),
    };
  }

  async function push(order: GitOrder, signal: AbortSignal): Promise<Written | NotWritten> {
    const { rollout, step } = order;
    let newer: Claimant | undefined;
    async function stillWanted(): Promise<boolean> {
      if (step === 'rollback') newer = await newerClaim(ledger, rollout, step, registryProxy);
      return !newer && ledger.isWanted(rollout.id);
    }
    try {
      const update = await prepare(order);
      const reported = report(update.target, await repositories.update({ ...update, stillWanted, signal }));
      return newer && !('change' in reported) ? { ...reported, outcome: supersededBy(newer) } : reported;
    } catch (error) {
      if (!(error instanceof MovedOn)) throw error;
      return {
        outcome: ended('superseded', "Git no longer holds this rollout's images, so there is nothing of it to undo."),
        mayHaveLanded: false,
      };
    }
  }

  async function search(order: GitOrder): Promise<Written | NotWritten> {
    const update = await prepare(order);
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

  const findCommit = (order: GitOrder): Promise<Written | NotWritten> =>
    orElse(search(order), SEARCH_TIME, { mayHaveLanded: true });

  return {
    findCommit,

    planUpdate: (app, images) =>
      heartbeating(async () => {
        const { changes, previousImages, warnings } = await (await ImagePlanner.of(dependencies, app)).plan(images);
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
