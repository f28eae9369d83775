import { Refusal } from '../domain/common/errors.js';
import { nameOfActor } from '../domain/rollout/actor.js';
import { checkBlocks } from '../domain/rollout/blocks.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { isSameVersion, previousGoodImages, rollbackImages, showsItsImages } from '../domain/rollout/rollback.js';
import { hasLeftVersion } from '../domain/rollout/undone.js';
import { rollbackHistory } from '../ledger/history.js';
import type { Ledger } from '../ledger/types.js';
import { ImagePlanner, type PlannerDependencies } from '../writeback/image-planner.js';
import { withHeartbeat } from './heartbeat.js';
import { chooseSharedRollback, type SharedRollback } from './release/shared-rollback.js';

export interface RollbackActivities {
  /** The images that a rollout's own rollback goes back to. */
  chooseUndo(rollout: RolloutResult): Promise<string[]>;
  /** The images for `slipway rollback`, or what its result needs to take other apps back with it. */
  chooseRestore(app: string, to?: string, breakGlass?: string, from?: string): Promise<string[] | SharedRollback>;
  /** Blocks the versions that this `slipway rollback` is about to take out of git, and returns them. */
  blockLeftVersions(restore: RolloutResult, reason: string): Promise<string[]>;
}

function requireImages(app: string, images: string[]): string[] {
  if (images.length > 0) return images;
  throw new Refusal(
    'invalid-request',
    `slipway knows no earlier good version of ${app} to go back to, or only blocked ones: name one with "slipway deploy ${app} --image …".`,
  );
}

export function createRollbackActivities(dependencies: PlannerDependencies & { ledger: Ledger }): RollbackActivities {
  const { ledger, registryProxy } = dependencies;

  /** Refuses a rollout that was not deployed: a rollback passes locks, and must not become a way around them. */
  async function imagesDeployedBy(id: string, app: string): Promise<string[]> {
    const rollout = await ledger.get(id);
    const advice = `"slipway list ${app} --status deployed" shows what it can go back to.`;
    if (rollout?.app !== app || !showsItsImages(rollout))
      throw new Refusal('invalid-request', `${id} is not a rollout of images to ${app}: ${advice}`);
    if (rollout.status !== 'deployed')
      throw new Refusal('invalid-request', `Rollout ${id} is ${rollout.status}, not deployed: ${advice}`);
    return rollout.images;
  }

  async function demandStillInGit(id: string, app: string, current: string[]): Promise<void> {
    const rollout = await ledger.get(id);
    if (rollout?.app !== app)
      throw new Refusal('invalid-request', `${id} is not a rollout of ${app}: "slipway list ${app}" shows those.`);
    if (hasLeftVersion(rollout, current, registryProxy))
      throw new Refusal(
        'invalid-request',
        `Git no longer has the version of rollout ${id} for ${app}, but ${current.join(', ')}. Roll back again only to leave that too.`,
      );
  }

  /** Returns the function that gives the images to go back to after a history. */
  async function restoreChooser(
    app: string,
    to?: string,
    breakGlass?: string,
    from?: string,
  ): Promise<(history: RolloutResult[]) => string[]> {
    const blocks = await ledger.blocks();
    if (to) {
      const images = await imagesDeployedBy(to, app);
      checkBlocks(images, blocks, { breakGlass }, registryProxy);
      return () => images;
    }
    const current = await (await ImagePlanner.of(dependencies, app)).current();
    if (from) await demandStillInGit(from, app, current);
    return (history) => previousGoodImages(current, history, registryProxy, blocks);
  }

  return {
    async chooseUndo(rollout) {
      const [history, blocks] = await Promise.all([rollbackHistory(ledger, rollout.app), ledger.blocks()]);
      return requireImages(rollout.app, rollbackImages(rollout, history, registryProxy, blocks));
    },

    chooseRestore: (app, to, breakGlass, from) =>
      withHeartbeat(async () => {
        // In this order, so that git is not older than the history.
        const history = await rollbackHistory(ledger, app);
        const choose = await restoreChooser(app, to, breakGlass, from);
        const shared = await chooseSharedRollback(dependencies, { app, to, breakGlass, history, choose });
        return shared ?? requireImages(app, choose(history));
      }),

    blockLeftVersions: (restore, reason) =>
      withHeartbeat(async () => {
        const { id, app, images, subject, startedAt, release } = restore;
        const planner = await ImagePlanner.of(dependencies, app, release?.apps);
        const { previousImages } = await planner.plan(images, undefined, { isRollback: true });
        const left = previousImages.filter(
          (previous) => !images.some((image) => isSameVersion(image, previous, registryProxy)),
        );
        if (left.length === 0) return left;

        const [by, at] = [nameOfActor(restore), new Date().toISOString()];
        for (const image of left) await ledger.setBlock({ image, reason, by, since: at });
        await ledger.addEvents([
          { id: `${id}/${startedAt}/block`, action: 'block', at, by, subject, app, rollout: id, images: left, reason },
        ]);
        return left;
      }),
  };
}
