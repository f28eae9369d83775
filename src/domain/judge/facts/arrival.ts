// Whether Argo CD has compared a revision that has the change.
import { type Application, revisionsOf } from '../../common/application.js';
import { SECOND } from '../../common/duration.js';
import { repositoryKey } from '../../common/files.js';
import { judgesManifests } from '../expectation.js';
import { type Need, PERIODIC_REFRESH, repeat, timer, URGENT_REFRESH } from '../needs.js';
import { imagesOf, isOfComparedRevision, resourcesOf } from '../operation.js';
import { isOutOfSync } from './lookup.js';
import {
  commitAmong,
  followsTarget,
  includesChange,
  type LocatedRevision,
  locateRevision,
  usedPresentSpec,
} from './revisions.js';
import type { Arrival, ImageFacts } from './types.js';

/** A commit that has not shown for this long may have been force-pushed away. */
const SUSPECT_FORCE_PUSH_AFTER = 10 * SECOND;
const CHECK_FORCE_PUSH_EVERY = 30 * SECOND;

export function arrivalOf(facts: ImageFacts): Arrival {
  const { change } = facts.expectation;
  if (!change) return arrivalOfImages(facts);
  const hydrated = locateHydratedRevision(facts);
  if (hydrated) return arrivalThroughHydrator(facts, hydrated);
  const parent = parentProgress(facts);
  return followsTarget(facts.app, change) ? arrivalInOwnSource(facts, parent) : arrivalThroughParent(facts, parent);
}

/** For a rollout that only watches, and so has no commit to look for. */
function arrivalOfImages(facts: ImageFacts): Arrival {
  const { requested, observation, state } = facts;
  const inGit = observation.version?.images;
  const confirmedByGit = inGit !== undefined && requested.all.every((image) => requested.isAmong(image, inGit));
  // Before a refresh, the status may predate the very commit that this rollout was started to watch.
  const isRefreshed = state.refresh.answered !== undefined;
  const hasArrived = isRefreshed && (confirmedByGit || isShownByCluster(facts));
  const refresh = isRefreshed ? PERIODIC_REFRESH : URGENT_REFRESH;
  return { hasArrived, confirmedByGit, parentBehind: false, needs: hasArrived ? [] : [refresh] };
}

function arrivalInOwnSource(facts: ImageFacts, parent: ParentProgress | undefined): Arrival {
  const { position, needs } = locateComparedRevision(facts, facts.app);
  const confirmedByGit = includesChange(position);
  const refresh = position === 'earlier' ? [URGENT_REFRESH] : [];
  return {
    hasArrived: confirmedByGit || (position === 'unknown' && isShownByCluster(facts)),
    confirmedByGit,
    position,
    parentBehind: parent?.hasDelivered === false,
    needs: [...(parent?.needs ?? []), ...needs, ...refresh],
  };
}

/** The commit changed the app's own manifest, which another Application or an ApplicationSet applies. */
function arrivalThroughParent(facts: ImageFacts, parent: ParentProgress | undefined): Arrival {
  const confirmedByGit = parent?.hasDelivered === true;
  const hasArrived = confirmedByGit || isShownByCluster(facts);
  const refresh = hasArrived || parent ? [] : [URGENT_REFRESH];
  return {
    hasArrived,
    confirmedByGit,
    position: parent?.position,
    parentBehind: parent?.hasDelivered === false,
    needs: [...(parent?.needs ?? []), ...refresh],
  };
}

/** Of the dry commit that was last hydrated. Undefined unless the rollout has committed to the dry source, since the hydrator may skip other commits. */
function locateHydratedRevision(facts: ImageFacts): LocatedRevision | undefined {
  const { change } = facts.expectation;
  const { spec, status } = facts.app;
  if (!change?.committed || !spec.sourceHydrator || !status?.sourceHydrator || facts.observation.parent)
    return undefined;
  if (repositoryKey(spec.sourceHydrator.drySource.repoURL) !== repositoryKey(change.repoURL)) return undefined;
  return locateRevision(facts, status.sourceHydrator.lastSuccessfulOperation?.drySHA || undefined);
}

export const awaitsHydration = (facts: ImageFacts): boolean => locateHydratedRevision(facts)?.position === 'earlier';

/** Argo CD compares the hydrator's commit. Under `hydrateTo` that is another than the one it names, and only the cluster tells. */
function arrivalThroughHydrator(facts: ImageFacts, { position, needs }: LocatedRevision): Arrival {
  const { sync, sourceHydrator } = facts.app.status ?? {};
  const hydratedCommit = sourceHydrator?.lastSuccessfulOperation?.hydratedSHA;
  const isHydrated = includesChange(position);
  const confirmedByGit = isHydrated && Boolean(hydratedCommit) && sync?.revision === hydratedCommit;
  const hasArrived = confirmedByGit || ((isHydrated || position === 'unknown') && isShownByCluster(facts));
  return {
    hasArrived,
    confirmedByGit,
    position: confirmedByGit ? position : undefined,
    parentBehind: false,
    needs: hasArrived ? needs : [...needs, URGENT_REFRESH],
  };
}

interface ParentProgress extends LocatedRevision {
  /** Whether it has applied the change to this app, and Argo CD has compared the app since. */
  hasDelivered: boolean;
}

function parentProgress(facts: ImageFacts): ParentProgress | undefined {
  const { app, observation, images } = facts;
  const { parent } = observation;
  if (!parent) return undefined;
  const { position, needs } = locateComparedRevision(facts, parent);
  const entry = parent.status?.resources?.find(
    ({ kind, name, namespace }) =>
      kind === 'Application' && name === app.metadata.name && namespace === app.metadata.namespace,
  );
  const hasApplied = includesChange(position) && entry?.status === 'Synced';
  const refresh: Need[] = position === 'earlier' ? [{ kind: 'refresh', urgent: images.missing.length > 0 }] : [];
  return {
    position,
    hasDelivered: hasApplied && usedPresentSpec(app, app.status?.sync?.comparedTo),
    needs: [...needs, ...refresh],
  };
}

function locateComparedRevision(facts: ImageFacts, app: Application): LocatedRevision {
  const revision = commitAmong(facts, app, revisionsOf(app.status?.sync));
  const located = locateRevision(facts, revision);
  if (!revision || located.position !== 'earlier') return located;

  const stillEarlier = timer(facts, `earlier ${revision}`, SUSPECT_FORCE_PUSH_AFTER);
  const checkForcePush = repeat(CHECK_FORCE_PUSH_EVERY, { kind: 'locate-revision', revision, mayBeHead: true });
  return { position: 'earlier', needs: stillEarlier.elapsed ? [stillEarlier, checkForcePush] : [stillEarlier] };
}

/** Whether the app's operation applied a requested image, and no other version in place of one. */
export function operationHasImages({ expectation, operation, requested }: ImageFacts): boolean {
  if (judgesManifests(expectation)) return false;
  const applied = imagesOf(resourcesOf(operation));
  return applied.some((image) => requested.has(image)) && !requested.replacementIn(applied);
}

/** Whether the cluster has, or is getting, the images from the revision that was compared. */
function isShownByCluster(facts: ImageFacts): boolean {
  const { app, operation, images, targetWorkloads, expectation } = facts;
  if (judgesManifests(expectation)) return false;
  if (operation && operationHasImages(facts) && isOfComparedRevision(app, operation)) return true;
  return images.missing.length === 0 && !targetWorkloads.some(({ ref }) => isOutOfSync(facts, ref));
}
