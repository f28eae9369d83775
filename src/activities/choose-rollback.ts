import { Refusal } from '../domain/common/errors.js';
import { isOlder, type RolloutResult } from '../domain/rollout/result.js';
import { previousGood, undoing } from '../domain/rollout/rollback.js';
import type { Ledger } from '../ledger/types.js';
import { ImagePlanner, type PlannerDependencies } from '../writeback/image-planner.js';
import { heartbeating } from './heartbeat.js';

export interface RollbackActivities {
  /** The images that undo a rollout. */
  chooseUndo(rollout: RolloutResult): Promise<string[]>;
  /** The images for `slipway rollback`. */
  chooseRestore(app: string, to?: string): Promise<string[]>;
}

const LOOK_BACK = 200;

/** Anyone may start a watch, and one that verified nothing shows nothing of its images. */
const isEvidence = ({ unverified, commit }: RolloutResult): boolean => !unverified || commit !== undefined;

function known(app: string, images: string[]): string[] {
  if (images.length > 0) return images;
  throw new Refusal(
    'invalid-request',
    `slipway knows no earlier good version of ${app} to go back to: name one with "slipway deploy ${app} --image …".`,
  );
}

export function createRollbackActivities(dependencies: PlannerDependencies & { ledger: Ledger }): RollbackActivities {
  const { ledger, registryProxy } = dependencies;

  async function historyOf(app: string): Promise<RolloutResult[]> {
    // Apart, so that many watches cannot push the writes out of sight.
    const lists = await Promise.all([
      ledger.list(
        {
          app,
          kinds: ['deploy', 'restore', 'branch'],
          statuses: ['running', 'deployed', 'failed', 'aborted', 'cancelled', 'superseded'],
        },
        LOOK_BACK,
      ),
      ledger.list({ app, kinds: ['watch'], statuses: ['deployed', 'failed'] }, LOOK_BACK),
    ]);
    return lists
      .flat()
      .filter(isEvidence)
      .sort((one, other) => (isOlder(one, other) ? 1 : -1));
  }

  /** Only a version that was deployed: a rollback passes locks, and must not become a way around them. */
  async function imagesOf(id: string, app: string): Promise<string[]> {
    const rollout = await ledger.get(id);
    const advice = `"slipway list ${app} --status deployed" shows what it can go back to.`;
    if (rollout?.app !== app || rollout.kind === 'synthesis' || !isEvidence(rollout))
      throw new Refusal('invalid-request', `${id} is not a rollout of images to ${app}: ${advice}`);
    if (rollout.status !== 'deployed')
      throw new Refusal('invalid-request', `Rollout ${id} is ${rollout.status}, not deployed: ${advice}`);
    return rollout.images;
  }

  return {
    chooseUndo: async (rollout) => known(rollout.app, undoing(rollout, await historyOf(rollout.app), registryProxy)),

    chooseRestore: (app, to) =>
      heartbeating(async () => {
        if (to) return imagesOf(to, app);
        const current = await (await ImagePlanner.of(dependencies, app)).current();
        return known(app, previousGood(current, await historyOf(app), registryProxy));
      }),
  };
}
