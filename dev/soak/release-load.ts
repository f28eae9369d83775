// The soak's users of releases: CI jobs that start them, and people who approve, reject, cancel and roll back.
import { setTimeout as sleep } from 'node:timers/promises';
import { NotCounted, type ReleaseResult, type RolloutResult, type Slipway } from '../../src/client.js';
import { imageOf } from '../rig/apps.js';
import { until } from '../rig/wait.js';
import { TIMEOUT_SECONDS } from './load.js';
import type { Release, Rollback } from './plan.js';

export interface PlayedRelease {
  planned: Release;
  result: ReleaseResult;
  /** What its approver or rejecter was told. Absent if it never asked for one. */
  decisionCounted?: boolean;
}

/** Sends the one decision again and again until it is answered, and returns whether it counted. */
async function decide(slipway: Slipway, { id, decision }: Release): Promise<boolean> {
  await sleep(decision.after * 1000);
  const options = { author: 'on-call', reason: 'soak', requestId: id };
  async function send(): Promise<{ counted: boolean }> {
    try {
      await slipway[decision.action](id, options);
      return { counted: true };
    } catch (error) {
      if (error instanceof NotCounted) return { counted: false };
      throw error;
    }
  }
  return (await until(`an answer to the decision on ${id}`, send, TIMEOUT_SECONDS)).counted;
}

export async function playRelease(slipway: Slipway, planned: Release): Promise<PlayedRelease> {
  const { id, service, tag, cancel } = planned;
  const request = { id, service, images: [`${imageOf(service)}:${tag}`], author: 'ci' };
  await until(`${id} to start`, () => slipway.startRelease(request), TIMEOUT_SECONDS);
  if (cancel) {
    await sleep(cancel.after * 1000);
    await until(`the cancel of ${id}`, () => slipway.cancelRelease(id, { rollback: cancel.rollback }), TIMEOUT_SECONDS);
  }
  let deciding: Promise<boolean> | undefined;
  function onProgress({ stages }: ReleaseResult): void {
    if (stages.some(({ status }) => status === 'awaiting-approval')) deciding ??= decide(slipway, planned);
  }
  // Past this, the result so far goes to the invariants.
  const overdue = 3 * TIMEOUT_SECONDS;
  const signal = AbortSignal.timeout(overdue * 1000);
  const result = await until(`the end of ${id}`, () => slipway.followRelease(id, { signal, onProgress }), overdue);
  return { planned, result, decisionCounted: await deciding };
}

/** It may well be refused, as in an app that has no earlier version yet. */
export async function playRollback(slipway: Slipway, { id, app }: Rollback): Promise<RolloutResult> {
  const request = { id, app, restore: {}, timeout: `${TIMEOUT_SECONDS}s` };
  return until(`the end of ${id}`, () => slipway.deploy(request), 2 * TIMEOUT_SECONDS);
}
