import { Refusal } from '../domain/common/errors.js';
import { KIND_TRAITS, kindsWhere } from '../domain/rollout/kinds.js';
import { isOlder, type RolloutResult } from '../domain/rollout/result.js';
import { previousGoodImages, rollbackImages } from '../domain/rollout/rollback.js';
import type { Ledger } from '../ledger/types.js';
import { ImagePlanner, type PlannerDependencies } from '../writeback/image-planner.js';
import { withHeartbeat } from './heartbeat.js';

export interface RollbackActivities {
  /** The images that a rollout's own rollback goes back to. */
  chooseUndo(rollout: RolloutResult): Promise<string[]>;
  /** The images for `slipway rollback`. */
  chooseRestore(app: string, to?: string): Promise<string[]>;
}

const MAX_HISTORY = 200;
const WRITING_KINDS = kindsWhere(({ content, writes }) => content === 'images' && writes !== 'nothing');
const WATCHING_KINDS = kindsWhere(({ writes, isDryRun }) => writes === 'nothing' && !isDryRun);

/** Anyone may start a watch, and one that verified nothing shows nothing of its images. */
const isEvidence = ({ unverified, commit }: RolloutResult): boolean => !unverified || commit !== undefined;

function requireImages(app: string, images: string[]): string[] {
  if (images.length > 0) return images;
  throw new Refusal(
    'invalid-request',
    `slipway knows no earlier good version of ${app} to go back to: name one with "slipway deploy ${app} --image …".`,
  );
}

export function createRollbackActivities(dependencies: PlannerDependencies & { ledger: Ledger }): RollbackActivities {
  const { ledger, registryProxy } = dependencies;

  async function historyOf(app: string): Promise<RolloutResult[]> {
    // Two queries, so that many watches cannot crowd the writes out of the history.
    const lists = await Promise.all([
      ledger.list(
        {
          app,
          kinds: WRITING_KINDS,
          statuses: ['running', 'deployed', 'failed', 'aborted', 'cancelled', 'superseded'],
        },
        MAX_HISTORY,
      ),
      ledger.list({ app, kinds: WATCHING_KINDS, statuses: ['deployed', 'failed'] }, MAX_HISTORY),
    ]);
    return lists
      .flat()
      .filter(isEvidence)
      .sort((one, other) => (isOlder(one, other) ? 1 : -1));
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
    chooseUndo: async (rollout) =>
      requireImages(rollout.app, rollbackImages(rollout, await historyOf(rollout.app), registryProxy)),

    chooseRestore: (app, to) =>
      withHeartbeat(async () => {
        if (to) return imagesDeployedBy(to, app);
        const planner = await ImagePlanner.of(dependencies, app);
        const current = await planner.current();
        return requireImages(app, previousGoodImages(current, await historyOf(app), registryProxy));
      }),
  };
}
