// The soak's users: CI jobs that deploy, and someone outside slipway who pushes to the same branches.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RolloutResult, Slipway } from '../../src/client.js';
import { imageOf } from '../rig/apps.js';
import { pushFiles } from '../rig/repos.js';
import type { Rig } from '../rig/rig.js';
import { until } from '../rig/wait.js';
import type { Deploy } from './plan.js';

/** Far longer than any fault, so that none may end a rollout. */
export const TIMEOUT_SECONDS = 300;

/** Like a CI job that is retried with the same id when it cannot reach Temporal. */
export async function playDeploy(slipway: Slipway, planned: Deploy): Promise<RolloutResult> {
  const { id, app, tag, rollback, pullRequest, cancel } = planned;
  const request = {
    id,
    app,
    rollback,
    pullRequest,
    images: [`${imageOf(app)}:${tag}`],
    timeout: `${TIMEOUT_SECONDS}s`,
  };
  await until(`${id} to start`, () => slipway.start(request), TIMEOUT_SECONDS);
  if (cancel) {
    await sleep(cancel.after * 1000);
    await until(`the cancel of ${id}`, () => slipway.cancel(id, { rollback: cancel.rollback }), TIMEOUT_SECONDS);
  }
  // A rollback has a timeout of its own. Past both, the result so far goes to the invariants.
  const overdue = 2 * TIMEOUT_SECONDS + 60;
  const signal = AbortSignal.timeout(overdue * 1000);
  return until(`the verdict on ${id}`, () => slipway.follow(id, { signal }), overdue);
}

/** Returns the commit, unless another push got there first. */
export function pushFromOutside(rig: Rig, repo: string, note: string): string | undefined {
  try {
    return pushFiles(rig, repo, { [`notes/${note}.md`]: note });
  } catch (error) {
    if (/rejected/.test(`${error}`)) return undefined;
    throw error;
  }
}
