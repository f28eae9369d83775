// The judge's questions to git and the ledger.
import { type Application, type OperationState, type Source, sourcesOf } from '../../domain/common/application.js';
import { conflict, satisfies } from '../../domain/common/image.js';
import type { Expectation } from '../../domain/judge/expectation.js';
import type { RevisionPosition } from '../../domain/judge/observation.js';
import { imagesOf, resourcesOf } from '../../domain/judge/operation.js';
import { kindsWhere } from '../../domain/rollout/kinds.js';
import type { RolloutResult, Status } from '../../domain/rollout/result.js';
import type { Repositories } from '../../git/types.js';
import type { Ledger } from '../../ledger/types.js';

const GIVEN_UP: (Status | undefined)[] = ['failed', 'cancelled', 'superseded'];
const RECENT_ROLLOUTS = 20;
const IMAGE_WRITING_KINDS = kindsWhere(({ content, writes }) => content === 'images' && writes === 'app-branch');

export async function locateRevision(
  repositories: Repositories,
  { change, file, verifies }: Expectation,
  revision: string,
  mayBeHead: boolean,
): Promise<RevisionPosition> {
  if (!change) return 'unknown';
  const { repoURL, branch, commit } = change;
  if (!(await repositories.contains({ repoURL, branch }, revision, commit))) {
    const isRewritten = mayBeHead && (await repositories.snapshot(repoURL, branch)).commit === revision;
    if (!isRewritten) return 'earlier';
    // Images or a file may have survived the force push. A commit has not.
    if (verifies) return 'replaced';
  }
  if (file === undefined) return 'later';
  const read = async (at: string): Promise<Buffer | undefined> => (await repositories.snapshot(repoURL, at)).read(file);
  const [ours, theirs] = await Promise.all([read(commit), read(revision)]);
  return ours && theirs?.equals(ours) ? 'later' : 'replaced';
}

/** The app as if Argo CD had compared the heads of its branches. */
export async function atHeads(repositories: Repositories, app: Application): Promise<Application> {
  const headOf = async ({ repoURL, chart, targetRevision }: Source): Promise<string> => {
    const revision = targetRevision || 'HEAD';
    return chart || !repositories.allows(repoURL) ? revision : (await repositories.snapshot(repoURL, revision)).commit;
  };
  return { ...app, status: { sync: { revisions: await Promise.all(sourcesOf(app.spec).map(headOf)) } } };
}

const hasGivenUp = ({ status, phase }: RolloutResult): boolean => GIVEN_UP.includes(status) || phase === 'rolling-back';

/** Whether `operation` applies a version that a rollout wrote and slipway has since given up. */
export async function isAbandonedVersion(
  { repositories, ledger }: { repositories: Repositories; ledger: Ledger },
  { app, change, registryProxy }: Expectation,
  operation: OperationState,
  revision: string | undefined,
): Promise<boolean> {
  const applied = imagesOf(resourcesOf(operation));
  const applies = (image: string): boolean => applied.some((other) => satisfies(other, image, registryProxy));
  const [trailers] = change && revision ? await repositories.stamps(change, revision, app) : [];
  if (trailers) {
    // A person may have committed another version on top of slipway's.
    if (trailers.images.some((image) => !applies(image) && conflict([image], applied, registryProxy))) return false;
    const row = await ledger.get(trailers.rollout);
    if (trailers.step === 'rollback') return GIVEN_UP.includes(row?.rollback?.status);
    return row !== undefined && (hasGivenUp(row) || (row.status === 'running' && !(await ledger.isWanted(row.id))));
  }
  // The revision is a chart's, or the commit lies beyond the mirror: only the images tell whose sync it is.
  const recent = await ledger.list({ app, kinds: IMAGE_WRITING_KINDS }, RECENT_ROLLOUTS);
  const row = recent.find(({ commit, images }) => commit && images.every(applies));
  return row !== undefined && hasGivenUp(row);
}
