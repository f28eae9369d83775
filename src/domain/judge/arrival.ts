// Whether Argo CD knows of the change, and which operation is the change's.
import { type Application, type OperationState, revisionsOf, type Source, sourcesOf } from '../common/application.js';
import { SECOND } from '../common/duration.js';
import { isCommitId, repositoryKey, type Target } from '../common/files.js';
import { drift, wasApplied } from './health.js';
import { imagesOf, isRunning, operationKey, resourcesOf, revisionsOfOperation } from './operation.js';
import { newPods } from './pods.js';
import type { Scene } from './scene.js';
import type { Standing, Wait } from './types.js';

const PLACE_AGAIN = 5 * SECOND;
/** A commit that has not shown for this long may have been force-pushed away. */
const SUSPECT_REWRITE = 10 * SECOND;

export interface Arrival {
  /** Set until the compared revision has the change. */
  wait?: Wait;
  /** Whether git vouches for that. If not, the workloads alone show the version. */
  vouched: boolean;
  /** Of the revision that the app, or else its parent, was compared to. */
  standing?: Standing;
  /** Whether the parent Application has yet to pass the change on. */
  parentBehind: boolean;
}

export const short = (revision: string): string => (isCommitId(revision) ? revision.slice(0, 7) : revision);

/** Which of an app's sources follows the target; -1 if none does. */
function sourceIndex({ spec }: Application, { repoURL, branch }: Target): number {
  const branches = sourcesOf(spec).map((source) =>
    repositoryKey(source.repoURL) === repositoryKey(repoURL)
      ? (source.targetRevision || 'HEAD').replace(/^refs\/heads\//, '')
      : undefined,
  );
  const named = branches.indexOf(branch.replace(/^refs\/heads\//, ''));
  return named >= 0 ? named : branches.indexOf('HEAD');
}

/** Of one revision per source, the one in the change's repository. */
export function revisionIn({ expectation: { change } }: Scene, app: Application, all: string[]): string | undefined {
  const revision = change && all[sourceIndex(app, change)];
  return revision && isCommitId(revision) ? revision : undefined;
}

/** Undefined while git is being asked. */
function standingOf(scene: Scene, revision: string | undefined): Standing | undefined {
  const { expectation, baseline, observation, agenda } = scene;
  if (revision === undefined) return 'earlier';
  if (revision === expectation.change?.commit) return 'own';
  const known = observation.standings?.[revision];
  if (!known && expectation.change?.committed && baseline.revisions.includes(revision)) return 'earlier';
  if (!known || known === 'unknown') agenda.every(PLACE_AGAIN, { kind: 'place', revision, mayBeHead: false });
  return known;
}

function comparedStanding(scene: Scene, app: Application): Standing | undefined {
  const revision = revisionIn(scene, app, revisionsOf(app.status?.sync));
  const standing = standingOf(scene, revision);
  if (revision && standing === 'earlier' && scene.agenda.lasted(`earlier ${revision}`, SUSPECT_REWRITE))
    scene.agenda.every(3 * SUSPECT_REWRITE, { kind: 'place', revision, mayBeHead: true });
  return standing;
}

const holdsChange = (standing: Standing | undefined): boolean => standing === 'own' || standing === 'later';

/** Key order aside. */
function canonical(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const entries = Object.entries(value).flatMap(([key, inner]) => (inner === undefined ? [] : key + canonical(inner)));
  return `{${entries.sort().join()}}`;
}

function usedPresentSpec({ spec }: Application, used: { source?: Source; sources?: Source[] } | undefined): boolean {
  const sources = sourcesOf(used ?? {});
  return sources.length === 0 || canonical(sources) === canonical(sourcesOf(spec));
}

function parentHasDelivered({ app }: Scene, parent: Application, standing: Standing | undefined): boolean {
  const { name, namespace } = app.metadata;
  const entry = parent.status?.resources?.find(
    (resource) => resource.kind === 'Application' && resource.name === name && resource.namespace === namespace,
  );
  return holdsChange(standing) && entry?.status === 'Synced' && usedPresentSpec(app, app.status?.sync?.comparedTo);
}

/** Whether the operation applied a requested image, and no other version in place of one. */
export function showsImages(scene: Scene, operation: OperationState | undefined): boolean {
  const images = imagesOf(resourcesOf(operation));
  return scene.expectation.file === undefined && images.some((i) => scene.isRequested(i)) && !scene.rivalIn(images);
}

function atComparedRevision({ app }: Scene, operation: OperationState): boolean {
  return revisionsOfOperation(operation).join() === revisionsOf(app.status?.sync).join();
}

/** Whether the cluster has, or is getting, the images from the revision that was compared. */
function shownByCluster(scene: Scene): boolean {
  const { operation, missing, carriers, expectation } = scene;
  if (expectation.file !== undefined) return false;
  if (operation && showsImages(scene, operation) && atComparedRevision(scene, operation)) return true;
  return missing.length === 0 && !carriers.some(({ ref }) => scene.isOutOfSync(ref));
}

function watchedArrival(scene: Scene): Arrival {
  const { expectation, observation, agenda } = scene;
  const inGit = observation.version?.images;
  const vouched = inGit !== undefined && expectation.images.every((image) => scene.includes(inGit, image));
  // Before a refresh, the status may predate the very commit that this rollout was started to watch.
  const isCurrent = agenda.clocks.refresh.answered !== undefined;
  if (isCurrent && (vouched || shownByCluster(scene))) return { vouched, parentBehind: false };
  agenda.wantRefresh(!isCurrent);
  const awaited = scene.missing.length > 0 ? scene.missing : expectation.images;
  return { vouched, parentBehind: false, wait: { text: `${awaited.join(', ')} to be committed and synced` } };
}

export function arrivalOf(scene: Scene): Arrival {
  const { app, expectation, observation, agenda } = scene;
  const { change } = expectation;
  if (!change) return watchedArrival(scene);

  const { parent } = observation;
  const parentStanding = parent && comparedStanding(scene, parent);
  const parentBehind = parent !== undefined && !parentHasDelivered(scene, parent, parentStanding);
  const isOwnSource = sourceIndex(app, change) >= 0;
  const standing = isOwnSource ? comparedStanding(scene, app) : parentStanding;
  const vouched = isOwnSource ? holdsChange(standing) : parent !== undefined && !parentBehind;
  const gitCannotSay = !isOwnSource || standing === 'unknown';
  if (parentStanding === 'earlier') agenda.wantRefresh(scene.missing.length > 0);
  if (vouched || (gitCannotSay && shownByCluster(scene))) return { vouched, standing, parentBehind };

  if (standing === 'earlier' || (!isOwnSource && !parent)) agenda.wantRefresh(true);
  const commit = `commit ${short(change.commit)}`;
  let wait: Wait = { text: `Argo CD to see ${commit}` };
  if (standing === 'unknown') wait = gitSilence(scene);
  else if (!isOwnSource)
    wait = { text: `${commit} to reach the app${parent ? ` through ${parent.metadata.name}` : ''}` };
  return { vouched, standing, parentBehind, wait };
}

export function gitSilence({ observation }: Scene): Wait {
  const why = observation.failures?.place;
  return { text: `git to say what Argo CD's revision holds${why ? ` (${why})` : ''}`, code: 'git-unreachable' };
}

/** Whether the pods are no older than the operation, so that it is the one that brought them. */
function broughtThePods(scene: Scene, { startedAt = '' }: OperationState): boolean {
  const pods = scene.carriers.flatMap((workload) => newPods(scene, workload));
  return pods.every(({ metadata }) => (metadata.creationTimestamp ?? '') >= startedAt);
}

/** Whether the version was live before this running sync, which is about something else in the same revision. */
export function isBesideThePoint(scene: Scene, operation: OperationState): boolean {
  const { expectation, missing, hooked, carriers } = scene;
  if (expectation.file !== undefined || expectation.change?.committed || missing.length + hooked.length > 0)
    return false;
  const isLeftAlone = carriers.every(({ touched, ref }) => !touched && !wasApplied(scene, ref));
  return (
    isLeftAlone &&
    atComparedRevision(scene, operation) &&
    !broughtThePods(scene, operation) &&
    drift(scene).pending.length === 0
  );
}

/** Whether the app's operation applies this change. Undefined while git is being asked. */
export function ownsOperation(scene: Scene, { vouched }: Arrival): boolean | undefined {
  const { app, operation, expectation, baseline, observation } = scene;
  if (!operation) return false;
  const { change } = expectation;
  const isFromBefore = !isRunning(operation) && operationKey(operation) === baseline.finishedOperation;
  if (isFromBefore && change?.committed) return false;

  let byRevision = atComparedRevision(scene, operation);
  if (change && vouched && !byRevision && sourceIndex(app, change) >= 0) {
    // An operation that had ended before the rollout is not worth a question to git.
    const standing = isFromBefore
      ? 'earlier'
      : standingOf(scene, revisionIn(scene, app, revisionsOfOperation(operation)));
    if (standing === undefined) return undefined;
    byRevision = holdsChange(standing);
  }
  if (observation.parent) byRevision &&= usedPresentSpec(app, operation.syncResult);
  // Images that git already held may have been applied from any earlier revision.
  const applies =
    byRevision || (showsImages(scene, operation) && !(change?.committed && vouched && !observation.parent));
  if (!isFromBefore) return applies;
  const isUnfinished = expectation.file !== undefined || scene.missing.length > 0 || drift(scene).pending.length > 0;
  return (isUnfinished && byRevision) || (applies && scene.missing.length === 0 && broughtThePods(scene, operation));
}
