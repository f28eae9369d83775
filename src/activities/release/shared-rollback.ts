// `slipway rollback` of an app whose images are set in a file that another app of its stage reads too.
import { Refusal } from '../../domain/common/errors.js';
import { isOlder, type ReleaseStageRef, type RolloutResult } from '../../domain/rollout/result.js';
import { listWrites } from '../../ledger/history.js';
import type { Ledger } from '../../ledger/types.js';
import { ImagePlanner, type PlannerDependencies } from '../../writeback/image-planner.js';

/** For the rollout's result. With `release`, it may write a file that the stage's other apps read. */
export type SharedRollback = Required<Pick<RolloutResult, 'images' | 'release' | 'warnings'>>;

interface Request {
  app: string;
  to?: string;
  breakGlass?: string;
  /** The app's rollouts, newest first. */
  history: RolloutResult[];
  /** The images to go back to after such rollouts. Empty if there are none. */
  choose(history: RolloutResult[]): string[];
}

/** Of apps that share a file, only one has each commit. So the others' writes for the whole stage count too. */
async function historyOfStage(ledger: Ledger, { app, history }: Request, apps: string[]): Promise<RolloutResult[]> {
  const others = await Promise.all(apps.filter((one) => one !== app).map((one) => listWrites(ledger, { app: one })));
  const forTheStage = others.flat().filter(({ release }) => release?.apps.includes(app));
  return [...history, ...forTheStage].sort((one, other) => (isOlder(one, other) ? 1 : -1));
}

async function canWrite(planner: Promise<ImagePlanner>, images: string[]): Promise<boolean> {
  try {
    await (await planner).plan(images, undefined, { isRollback: true });
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

function refusal({ app, to }: Request, { stage, apps }: ReleaseStageRef, images: string[]): Refusal {
  const command = ['slipway rollback', app, to && `--to ${to}`, '--break-glass REASON'].filter(Boolean).join(' ');
  return new Refusal(
    'cannot-write',
    `${app} shares the file that sets its images with another app of the stage ${stage} (${apps.join(', ')}), so it cannot go back alone. To take those that share it back to ${images.join(', ')}, run this once: ${command}`,
  );
}

/** Undefined if the app can go back alone, or not even with its stage. Throws a `Refusal` without `breakGlass`. */
export async function chooseSharedRollback(
  dependencies: PlannerDependencies & { ledger: Ledger },
  request: Request,
): Promise<SharedRollback | undefined> {
  const { app, history, breakGlass } = request;
  const latest = history.find(({ release }) => release)?.release;
  if (!latest || latest.apps.length === 1) return undefined;
  const { goesBack, ...release } = latest;

  const images = request.choose(await historyOfStage(dependencies.ledger, request, release.apps));
  if (images.length === 0 || (await canWrite(ImagePlanner.of(dependencies, app), images))) return undefined;
  if (!(await canWrite(ImagePlanner.of(dependencies, app, release.apps), images))) return undefined;

  if (!breakGlass) throw refusal(request, release, images);
  const warning = `With --break-glass (${breakGlass}), this also takes back the apps of ${release.stage} that share its file, and verifies only ${app}: "slipway apps" shows the others.`;
  return { images, release, warnings: [warning] };
}
