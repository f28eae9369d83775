// The judge's questions to git and the ledger.
import { type Application, type OperationState, type Source, sourcesOf } from '../../domain/common/application.js';
import { conflict, satisfies } from '../../domain/common/image.js';
import type { Expectation } from '../../domain/judge/expectation.js';
import type { RevisionPosition } from '../../domain/judge/observation.js';
import { imagesOf, resourcesOf } from '../../domain/judge/operation.js';
import { IMAGE_WRITING_KINDS } from '../../domain/rollout/kinds.js';
import type { RolloutResult, Status } from '../../domain/rollout/result.js';
import type { Repositories } from '../../git/types.js';
import type { Ledger } from '../../ledger/types.js';

const GIVEN_UP: (Status | undefined)[] = ['failed', 'cancelled', 'superseded'];
const RECENT_ROLLOUTS = 20;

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
  const isAbandoned = async (row: RolloutResult): Promise<boolean> =>
    hasGivenUp(row) || (row.status === 'running' && !(await ledger.isWanted(row.id)));
  const recent = await ledger.list({ app, kinds: IMAGE_WRITING_KINDS }, RECENT_ROLLOUTS);
  const ofTheseImages = recent.filter(({ commit, images }) => commit && images.every(applies));

  // A pull request that a person has squashed may have lost its trailers.
  const merged = revision && recent.find(({ commit, rollback }) => [commit, rollback?.commit].includes(revision));
  if (merged) return merged.commit === revision ? isAbandoned(merged) : GIVEN_UP.includes(merged.rollback?.status);

  const [trailers] = change && revision ? await repositories.trailersFor(change, revision, app) : [];
  // The revision is a chart's, or the commit lies beyond the mirror: only the images tell whose sync it is.
  if (!trailers || !change || !revision) return ofTheseImages[0] !== undefined && hasGivenUp(ofTheseImages[0]);

  if (trailers.images.some((image) => !applies(image) && conflict([image], applied, registryProxy))) {
    // Another version was committed on top of that one: by a person, or by a squash below `revision`.
    const row = ofTheseImages.find(({ startedAt }) => startedAt > trailers.startedAt);
    return row?.commit !== undefined && (await repositories.contains(change, revision, row.commit)) && isAbandoned(row);
  }
  const row = await ledger.get(trailers.rollout);
  if (trailers.step === 'rollback') return GIVEN_UP.includes(row?.rollback?.status);
  return row !== undefined && isAbandoned(row);
}
