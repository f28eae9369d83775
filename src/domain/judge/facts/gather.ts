// The judge's first step: from one observation, everything that the rules read.
import { type Application, REFRESH_ANNOTATION } from '../../common/application.js';
import type { AppView } from '../../common/cluster.js';
import { judgesManifests } from '../expectation.js';
import { extend } from '../extend.js';
import type { JudgeState, Milestones, RefreshState } from '../state.js';
import { alteredWorkloadsOf, blameNeeds, recordAltered } from './altered.js';
import { arrivalOf } from './arrival.js';
import { noticeTimer, recordAnalyses } from './canaries.js';
import { imagePresence } from './image-presence.js';
import { recordJobs } from './jobs.js';
import { isOutOfSync } from './lookup.js';
import { operationOwnership, type Ownership } from './operation-owner.js';
import { recordRewrittenImages } from './rewritten-images.js';
import { needsFullSync, partialSyncOf } from './skipped-hooks.js';
import type { ImageFacts, JudgeInput, RolloutView } from './types.js';
import { workloadFacts } from './workloads.js';

/** The app's conditions that keep Argo CD from comparing it. */
const BLOCKING_CONDITIONS = ['ComparisonError', 'InvalidSpecError', 'UnknownError'];
const NOT_OURS: Ownership = { owner: 'other', needs: [] };

export function gatherFacts(input: JudgeInput, seen: AppView): RolloutView {
  const refresh = refreshAfter(input.state.refresh, seen.app, input.now);
  const app = workloadFacts({ ...input, state: { ...input.state, refresh } }, seen);
  const facts: ImageFacts = extend(app, { images: imagePresence(app) });

  const arrival = arrivalOf(facts);
  const comparisonError = seen.app.status?.conditions?.find(({ type }) => BLOCKING_CONDITIONS.includes(type));
  const isCompared = arrival.hasArrived && !comparisonError;
  const { owner, needs } = isCompared ? operationOwnership(facts, arrival) : NOT_OURS;
  const ownOperation = owner === 'this-change' ? facts.operation : undefined;
  const partialSyncAt = partialSyncOf(facts, ownOperation);
  const awaitsFullSync = partialSyncAt !== undefined && needsFullSync(facts);

  const hasSynced = ownOperation?.phase === 'Succeeded' && !awaitsFullSync;
  const state: JudgeState = extend(facts.state, {
    reached: isCompared ? milestonesAfter(facts, hasSynced) : facts.state.reached,
    altered: ownOperation ? recordAltered(facts) : facts.state.altered,
    analysed: recordAnalyses(facts.state, facts.workloads),
    jobs: recordJobs(facts),
    rewritten: recordRewrittenImages(facts),
    partialSyncAt,
  });
  const alteredWorkloads = alteredWorkloadsOf({ ...facts, state });
  const judgedWorkloads = [...facts.targetWorkloads, ...alteredWorkloads];
  const canaryTimers = judgedWorkloads.filter((one) => one.isRolledByFlagger).map((one) => noticeTimer(facts, one));
  return extend(facts, {
    state,
    arrival,
    comparisonError,
    operationOwner: owner,
    awaitsFullSync,
    alteredWorkloads,
    judgedWorkloads,
    needs: [...arrival.needs, ...needs, ...canaryTimers, ...blameNeeds(facts, alteredWorkloads)],
  });
}

export const pendingRefreshOf = ({ metadata }: Application): string | undefined =>
  metadata.annotations?.[REFRESH_ANNOTATION];

/** Notes whether the open request has been answered. `reconciledAt` has whole seconds, so the annotation's removal counts too. */
function refreshAfter(refresh: RefreshState, app: Application, now: number): RefreshState {
  const { open, ...rest } = refresh;
  if (!open) return refresh;
  const pending = pendingRefreshOf(app);
  if (pending)
    return extend(rest, { open: extend(open, { pending: true as const, hard: open.hard && pending === 'hard' }) });

  const isAnswered = open.pending || (app.status?.reconciledAt ?? '') > (open.reconciledAt ?? '');
  return isAnswered
    ? extend(rest, { answered: open.at, answerSeenAt: now, ...(open.hard && { answeredHard: open.at }) })
    : refresh;
}

function milestonesAfter(facts: ImageFacts, hasSynced: boolean): Milestones {
  const { state, images, expectation, targetWorkloads } = facts;
  const reached: Milestones = { ...state.reached, arrived: true };
  if (images.missing.length > 0) return reached;

  if (hasSynced) reached.synced = true;
  // Rendered manifests may keep their images, and so may a rollback that the bad version never displaced.
  const needsNoSync = !judgesManifests(expectation) && !targetWorkloads.some(({ ref }) => isOutOfSync(facts, ref));
  if (reached.synced || needsNoSync) reached.applied = true;
  const isAllInTemplates = images.onlyInHooks.length === 0 && images.onlyReported.length === 0;
  if (reached.applied && isAllInTemplates) reached.templated = true;
  return reached;
}
