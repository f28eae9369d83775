// The lookup of a rollout's images in their registries, which runs beside the other steps before the write.
import { ActivityCancellationType, proxyActivities } from '@temporalio/workflow';
import type { RegistryActivities } from '../../activities/look-up-images.js';
import { SECOND } from '../../domain/common/duration.js';
import type { RolloutOptions } from '../../domain/rollout/admission.js';
import type { RolloutRequest } from '../../domain/rollout/request.js';
import { type Change, type Ended, ended } from './change.js';
import type { Run } from './run.js';

/** So that a missing image is reported as that, also under a timeout that is shorter than the wait for it. */
const DEADLINE_GRACE = 30 * SECOND;

/** Waits for the lookup, and puts its images and warnings into the result. It gives `Ended` if nothing may be written. */
export type RegistryCheck = () => Promise<Ended | undefined>;

export function startRegistryCheck(
  { status }: Run,
  { restore, breakGlass, dryRun }: RolloutRequest,
  { settings }: RolloutOptions,
  deadline: number,
): RegistryCheck {
  const activities = proxyActivities<RegistryActivities>({
    summary: 'Look up the images',
    scheduleToCloseTimeout: Math.max(0, deadline - Date.now()) + DEADLINE_GRACE,
    heartbeatTimeout: '6s',
    retry: { initialInterval: '500ms', maximumInterval: '3s' },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
  const policy = { pin: settings.pin === true, isRollback: restore !== undefined, breakGlass, dryRun };
  const lookup = activities.lookUpImages(status.result.images, policy);
  // Another step may end the rollout first, and a rejection that nobody awaits would fail the workflow.
  lookup.catch(() => undefined);

  return async () => {
    const checked = await lookup;
    if (checked.kind === 'ended') return ended(checked.outcome);
    status.update({ images: checked.images, warnings: checked.warnings });
    return undefined;
  };
}

/** `change`, which then writes only what the check lets through. Its `undo` asks no registry. */
export function afterRegistryCheck(check: RegistryCheck, change: Change): Change {
  return { ...change, write: async (...args) => (await check()) ?? change.write(...args) };
}
