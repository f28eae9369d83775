import { queuedRelease } from '../../../src/domain/release/queued.js';
import { secondsIn } from '../../support/samples.js';

const STAGES = ['dev', 'staging', 'prod'];

/** A release of `shop` that started at `second`, whose stages have these statuses and are `pending` after them. */
export function sampleRelease(id, second, statuses = '', fields = {}) {
  const stages = STAGES.map((name, index) => {
    const status = statuses.split(' ')[index] || 'pending';
    const hasEntered = ['running', 'passed', 'failed'].includes(status);
    const times = hasEntered ? { startedAt: secondsIn(second) } : {};
    return { name, status, apps: [`argocd/shop-${name}`], rollouts: [], approvals: [], ...times };
  });
  const queued = queuedRelease(id, { service: 'shop', images: [`shop:${id}`] }, new Date(secondsIn(second)));
  return { ...queued, pipeline: 'standard', stages, version: 1, ...fields };
}
