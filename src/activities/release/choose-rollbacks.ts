import { Refusal } from '../../domain/common/errors.js';
import { branchName, repositoryKey } from '../../domain/common/files.js';
import { sameRepository, satisfies } from '../../domain/common/image.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { ImagePlanner, type PlannerDependencies } from '../../writeback/image-planner.js';
import type { RollbackActivities } from '../choose-rollback.js';
import { withHeartbeat } from '../heartbeat.js';

type Dependencies = PlannerDependencies & Pick<RollbackActivities, 'chooseUndo'>;

export interface AppRollback {
  app: string;
  from: string[];
  to: string[];
}

export type ChosenRollbacks =
  | { kind: 'all'; rollbacks: AppRollback[]; warnings: string[] }
  /** A service that some app needs is unavailable. These go back now, and the rest are to be asked about again. */
  | { kind: 'some'; rollbacks: AppRollback[] };

export interface StageRollbackActivities {
  /** Which apps of these rollouts go back, and to what. The rollouts have ended. `apps` are all of their stage's. */
  chooseStageRollbacks(rollouts: RolloutResult[], apps: string[]): Promise<ChosenRollbacks>;
}

export function createStageRollbackActivities(dependencies: Dependencies): StageRollbackActivities {
  const { chooseUndo, registryProxy } = dependencies;

  async function chooseStageRollbacks(rollouts: RolloutResult[], apps: string[]): Promise<ChosenRollbacks> {
    const plannerOf = (app: string): Promise<ImagePlanner> => ImagePlanner.of(dependencies, app, apps);
    const warnings: string[] = [];
    const errors: unknown[] = [];

    async function filesChanged(app: string, images: string[]): Promise<string[]> {
      const { target, changes } = await (await plannerOf(app)).plan(images, undefined, { isRollback: true });
      return changes.map(({ path }) => [repositoryKey(target.repoURL), branchName(target.branch), path].join(' '));
    }

    /** Undefined once git holds something else for the app, which is not this release's to undo. */
    async function ownRollback(rollout: RolloutResult): Promise<AppRollback | undefined> {
      const { app, images } = rollout;
      const current = await (await plannerOf(app)).current();
      if (!images.every((image) => current.some((one) => satisfies(one, image, registryProxy)))) return undefined;
      const to = await chooseUndo(rollout);
      const from = images.filter((image) => to.some((one) => sameRepository(one, image, registryProxy)));
      return { app, from, to };
    }

    /** An app without a commit got the version through a file that another changed, or else had it before. */
    async function rollbackWithoutCommit(
      rollout: RolloutResult,
      others: AppRollback[],
    ): Promise<AppRollback | undefined> {
      for (const other of others) {
        const [theirs, own] = await Promise.all([other.app, rollout.app].map((app) => filesChanged(app, other.to)));
        if (own?.some((file) => theirs?.includes(file))) return { ...other, app: rollout.app };
      }
      return rollout.status === 'failed' ? ownRollback(rollout) : undefined;
    }

    /** One app that cannot go back does not keep the others from it. */
    async function forEach(
      some: RolloutResult[],
      choose: (rollout: RolloutResult) => Promise<AppRollback | undefined>,
    ): Promise<AppRollback[]> {
      const chosen = some.map((rollout) =>
        choose(rollout).catch((error: unknown) => {
          if (error instanceof Refusal) warnings.push(`${rollout.app} was not taken back: ${error.message}`);
          else errors.push(error);
        }),
      );
      return (await Promise.all(chosen)).flatMap((rollback) => rollback ?? []);
    }

    const withCommit = rollouts.filter(({ commit }) => commit);
    const withoutCommit = rollouts.filter(({ commit }) => !commit);
    const committed = await forEach(withCommit, ownRollback);
    const others = await forEach(withoutCommit, (rollout) => rollbackWithoutCommit(rollout, committed));
    const rollbacks = [...committed, ...others];
    if (errors.length === 0) return { kind: 'all', rollbacks, warnings };
    if (rollbacks.length === 0) throw errors[0];
    return { kind: 'some', rollbacks };
  }

  return { chooseStageRollbacks: (rollouts, apps) => withHeartbeat(() => chooseStageRollbacks(rollouts, apps)) };
}
