import { Refusal } from '../../domain/common/errors.js';
import { repositoryKey } from '../../domain/common/files.js';
import { sameRepository, satisfies } from '../../domain/common/image.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { branchName, ImagePlanner, type PlannerDependencies } from '../../writeback/image-planner.js';
import type { RollbackActivities } from '../choose-rollback.js';
import { withHeartbeat } from '../heartbeat.js';

type Dependencies = PlannerDependencies & Pick<RollbackActivities, 'chooseUndo'>;

export interface AppRollback {
  app: string;
  from: string[];
  to: string[];
}

export interface StageRollbackActivities {
  /** Which of a stage's apps go back, and to what. `rollouts` are the stage's, and have all ended. */
  chooseStageRollbacks(rollouts: RolloutResult[]): Promise<{ rollbacks: AppRollback[]; warnings: string[] }>;
}

export function createStageRollbackActivities(dependencies: Dependencies): StageRollbackActivities {
  const { chooseUndo, registryProxy } = dependencies;

  async function chooseStageRollbacks(
    rollouts: RolloutResult[],
  ): ReturnType<StageRollbackActivities['chooseStageRollbacks']> {
    const apps = rollouts.map(({ app }) => app);
    const plannerOf = (app: string): Promise<ImagePlanner> => ImagePlanner.of(dependencies, app, apps);
    const warnings: string[] = [];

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
          if (!(error instanceof Refusal)) throw error;
          warnings.push(`${rollout.app} was not taken back: ${error.message}`);
        }),
      );
      return (await Promise.all(chosen)).flatMap((rollback) => rollback ?? []);
    }

    const withCommit = rollouts.filter(({ commit }) => commit);
    const withoutCommit = rollouts.filter(({ commit }) => !commit);
    const committed = await forEach(withCommit, ownRollback);
    const others = await forEach(withoutCommit, (rollout) => rollbackWithoutCommit(rollout, committed));
    return { rollbacks: [...committed, ...others], warnings };
  }

  return { chooseStageRollbacks: (rollouts) => withHeartbeat(() => chooseStageRollbacks(rollouts)) };
}
