// The judge's first step: from one observation, everything that the rules read.
import { type Application, REFRESH_ANNOTATION } from '../../common/application.js';
import type { AppView } from '../../common/cluster.js';
import type { Milestones, RefreshState } from '../state.js';
import { alteredWorkloadsOf, recordAltered } from './altered.js';
import { appFacts, isOutOfSync } from './app.js';
import { arrivalOf } from './arrival.js';
import { imagePresence } from './image-presence.js';
import { operationOwnership, type Ownership } from './operation-owner.js';
import type { ImageFacts, JudgeInput, RolloutView } from './types.js';

/** The app's conditions that keep Argo CD from comparing it. */
const BLOCKING_CONDITIONS = ['ComparisonError', 'InvalidSpecError', 'UnknownError'];
const NOT_OURS: Ownership = { owner: 'other', questions: [] };

export function gatherFacts(input: JudgeInput, seen: AppView): RolloutView {
  const refresh = refreshAfter(input.state.refresh, seen.app);
  const app = appFacts({ ...input, state: { ...input.state, refresh } }, seen);
  const facts: ImageFacts = { ...app, images: imagePresence(app) };

  const arrival = arrivalOf(facts);
  const comparisonError = seen.app.status?.conditions?.find(({ type }) => BLOCKING_CONDITIONS.includes(type));
  const isCompared = arrival.hasArrived && !comparisonError;
  const { owner, questions } = isCompared ? operationOwnership(facts, arrival) : NOT_OURS;

  const reached = isCompared ? milestonesAfter(facts, owner === 'this-change') : facts.state.reached;
  const altered = owner === 'this-change' ? recordAltered(facts) : facts.state.altered;
  const updated = { ...facts, state: { ...facts.state, reached, altered } };
  const alteredWorkloads = alteredWorkloadsOf(updated);
  return {
    ...updated,
    arrival,
    comparisonError,
    operationOwner: owner,
    alteredWorkloads,
    judgedWorkloads: [...facts.targetWorkloads, ...alteredWorkloads],
    questions: [...arrival.questions, ...questions],
  };
}

export const pendingRefreshOf = ({ metadata }: Application): string | undefined =>
  metadata.annotations?.[REFRESH_ANNOTATION];

/** Notes whether the open request has been answered. `reconciledAt` has whole seconds, so the annotation's removal counts too. */
function refreshAfter(refresh: RefreshState, app: Application): RefreshState {
  const { open, ...rest } = refresh;
  if (!open) return refresh;
  const pending = pendingRefreshOf(app);
  if (pending) return { ...rest, open: { ...open, pending: true, hard: open.hard && pending === 'hard' } };

  const isAnswered = open.pending || (app.status?.reconciledAt ?? '') > (open.reconciledAt ?? '');
  return isAnswered ? { ...rest, answered: open.at, ...(open.hard && { answeredHard: open.at }) } : refresh;
}

function milestonesAfter(facts: ImageFacts, isOwnOperation: boolean): Milestones {
  const { state, images, operation, expectation, targetWorkloads } = facts;
  const reached: Milestones = { ...state.reached, arrived: true };
  if (images.missing.length > 0) return reached;

  if (isOwnOperation && operation?.phase === 'Succeeded') reached.synced = true;
  // Rendered manifests may keep their images, and so may a rollback that the bad version never displaced.
  const needsNoSync = expectation.file === undefined && !targetWorkloads.some(({ ref }) => isOutOfSync(facts, ref));
  if (reached.synced || needsNoSync) reached.applied = true;
  const isAllInTemplates = images.onlyInHooks.length === 0 && images.onlyReported.length === 0;
  if (reached.applied && isAllInTemplates) reached.templated = true;
  return reached;
}
