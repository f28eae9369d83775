import { Refusal } from '../domain/common/errors.js';
import { nameOfActor } from '../domain/rollout/actor.js';
import { checkBlocks } from '../domain/rollout/blocks.js';
import { KIND_TRAITS, kindsWhere } from '../domain/rollout/kinds.js';
import { isOlder, type RolloutResult } from '../domain/rollout/result.js';
import { isSameVersion, previousGoodImages, rollbackImages } from '../domain/rollout/rollback.js';
import { listWrites } from '../ledger/history.js';
import type { Ledger } from '../ledger/types.js';
import { ImagePlanner, type PlannerDependencies } from '../writeback/image-planner.js';
import { withHeartbeat } from './heartbeat.js';

export interface RollbackActivities {
  /** The images that a rollout's own rollback goes back to. */
  chooseUndo(rollout: RolloutResult): Promise<string[]>;
  /** The images for `slipway rollback`. */
  chooseRestore(app: string, to?: string, breakGlass?: string): Promise<string[]>;
  /** Blocks the versions that this `slipway rollback` is about to take out of git, and returns them. */
  blockLeftVersions(restore: RolloutResult, reason: string): Promise<string[]>;
}

/** Many, since most watches count for nothing, and anyone may start one. */
const MAX_WATCHES = 2000;
const WATCHING_KINDS = kindsWhere(
  ({ content, writes, isDryRun }) => content === 'images' && writes === 'nothing' && !isDryRun,
);

/** A rollout that neither wrote nor verified anything shows nothing of its images. */
const isEvidence = ({ unverified, commit }: RolloutResult): boolean => !unverified || commit !== undefined;

function requireImages(app: string, images: string[]): string[] {
  if (images.length > 0) return images;
  throw new Refusal(
    'invalid-request',
    `slipway knows no earlier good version of ${app} to go back to, or only blocked ones: name one with "slipway deploy ${app} --image …".`,
  );
}

export function createRollbackActivities(dependencies: PlannerDependencies & { ledger: Ledger }): RollbackActivities {
  const { ledger, registryProxy } = dependencies;

  async function historyOf(app: string): Promise<RolloutResult[]> {
    // Two queries, so that many watches cannot crowd the writes out of the history.
    const lists = await Promise.all([
      listWrites(ledger, { app }),
      ledger.list({ app, kinds: WATCHING_KINDS, statuses: ['deployed', 'failed'] }, MAX_WATCHES),
    ]);
    return lists.flat().sort((one, other) => (isOlder(one, other) ? 1 : -1));
  }

  /** Refuses a rollout that was not deployed: a rollback passes locks, and must not become a way around them. */
  async function imagesDeployedBy(id: string, app: string): Promise<string[]> {
    const rollout = await ledger.get(id);
    const advice = `"slipway list ${app} --status deployed" shows what it can go back to.`;
    if (rollout?.app !== app || KIND_TRAITS[rollout.kind].content !== 'images' || !isEvidence(rollout))
      throw new Refusal('invalid-request', `${id} is not a rollout of images to ${app}: ${advice}`);
    if (rollout.status !== 'deployed')
      throw new Refusal('invalid-request', `Rollout ${id} is ${rollout.status}, not deployed: ${advice}`);
    return rollout.images;
  }

  return {
    async chooseUndo(rollout) {
      const [history, blocks] = await Promise.all([historyOf(rollout.app), ledger.blocks()]);
      return requireImages(rollout.app, rollbackImages(rollout, history, registryProxy, blocks));
    },

    chooseRestore: (app, to, breakGlass) =>
      withHeartbeat(async () => {
        const blocks = await ledger.blocks();
        if (to) {
          const images = await imagesDeployedBy(to, app);
          checkBlocks(images, blocks, { breakGlass }, registryProxy);
          return images;
        }
        const planner = await ImagePlanner.of(dependencies, app);
        const current = await planner.current();
        return requireImages(app, previousGoodImages(current, await historyOf(app), registryProxy, blocks));
      }),

    blockLeftVersions: (restore, reason) =>
      withHeartbeat(async () => {
        const { id, app, images, subject, startedAt } = restore;
        const planner = await ImagePlanner.of(dependencies, app);
        const { previousImages } = await planner.plan(images);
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
