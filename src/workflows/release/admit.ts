import type { ReleaseAdmission } from '../../activities/release/admit.js';
import type { ResolvedImages } from '../../activities/release/digests.js';
import { SECOND } from '../../domain/common/duration.js';
import { checkId } from '../../domain/common/validation.js';
import { pendingStage, type ReleasePlan, stagesToEnter } from '../../domain/release/admission.js';
import { endWith, type ReleaseEnd } from '../../domain/release/gate.js';
import type { Stage } from '../../domain/release/pipeline.js';
import { NO_WORKER_FOR_RELEASE } from '../../domain/release/queued.js';
import { parseReleaseRequest, type ReleaseRequest } from '../../domain/release/request.js';
import { isLate, waitedBehindOthers } from '../rollout/late-start.js';
import { heartbeating, localThenRemote } from './activities.js';
import type { ReleaseRun } from './run.js';

/** So that a missing image is reported as that, also under a timeout that is shorter than the wait for it. */
const LOOKUP_GRACE = 30 * SECOND;

export type TakenId = Extract<ReleaseAdmission, { kind: 'taken-id' }>;

interface Admitted {
  kind: 'admitted';
  stages: Stage[];
  skip: string[];
  /** What every stage writes: the images as asked for, or pinned. */
  images: string[];
}

/** Checks the request, the images and every app before anything is written. A dry run ends here. */
export async function admit(run: ReleaseRun, input: unknown): Promise<Admitted | TakenId | ReleaseEnd> {
  const { status, interruptions } = run;
  checkId(status.result.id);
  const request = parseReleaseRequest(input);
  const { startedAt } = status.result;
  if (isLate(startedAt) && !(await waitedBehindOthers(startedAt))) return endWith(NO_WORKER_FOR_RELEASE);

  const admission = await localThenRemote((activities) => activities.admitRelease(request, status.result));
  if (admission.kind !== 'admitted') return admission;
  const { plan, timeoutMs } = admission;
  const { skip = [] } = request;
  status.update({ pipeline: plan.name, stages: plan.stages.map(pendingStage) });
  if (request.breakGlass && !request.dryRun) noteBreakGlass(run, plan, request);
  await status.report();

  const resolved = admission.skipsLookup ? undefined : await resolveImages(run, request, plan, timeoutMs);
  if (resolved?.kind === 'ended') return resolved;
  const { images } = resolved ?? request;

  const checked = await interruptions.interruptible(() =>
    heartbeating('Check every app', timeoutMs).checkStages(request, stagesToEnter(plan, request), images),
  );
  for (const { name, ...fields } of checked.stages) status.updateStage(name, fields);
  status.update({ warnings: checked.warnings });
  if (!request.dryRun) return { kind: 'admitted', stages: plan.stages, skip, images };

  for (const name of skip) status.updateStage(name, { status: 'skipped' });
  return endWith({ status: 'planned' });
}

async function resolveImages(
  { status, interruptions }: ReleaseRun,
  request: ReleaseRequest,
  { pin }: ReleasePlan,
  timeoutMs: number,
): Promise<ResolvedImages> {
  const resolved = await interruptions.interruptible(() =>
    heartbeating('Look up the images', timeoutMs + LOOKUP_GRACE).resolveImages(request, pin),
  );
  if (resolved.kind === 'ended') return resolved;
  const { imagesWithDigests, warnings } = resolved;
  status.update({ warnings });
  if (imagesWithDigests.some((image) => !request.images.includes(image))) status.update({ imagesWithDigests });
  return resolved;
}

/** For the stages that are skipped, or else for the first. Each rollout also records its own. */
function noteBreakGlass({ status }: ReleaseRun, plan: ReleasePlan, request: ReleaseRequest): void {
  const stages = request.skip?.length ? request.skip : plan.stages.slice(0, 1).map(({ name }) => name);
  const { breakGlass: reason, author, subject } = request;
  const at = status.result.startedAt;
  for (const name of stages)
    status.addAction(status.stage(name), { action: 'break-glass', actor: { author, subject }, at, reason });
}
