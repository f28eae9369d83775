// Argo CD could not compare the app: is that this version's fault?
import { SECOND } from '../../common/duration.js';
import type { RolloutView } from '../facts/types.js';
import { end, type Finding, pass, waitFor } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { confirmation, type Need, PERIODIC_REFRESH, repeat } from '../needs.js';
import { outageIn } from '../outages.js';

const READ_HEADS_EVERY = 10 * SECOND;
const BYPASS_CACHE_EVERY = 15 * SECOND;

export function appCanBeCompared(view: RolloutView): Finding {
  const { comparisonError: error, app, expectation, arrival } = view;
  if (!error) return pass();
  const message = cleanMessage(error.message);
  const evidence = [{ resource: `Application/${app.metadata.name}`, message }];
  const needs: Need[] = [PERIODIC_REFRESH];

  const outage = outageIn(error.message);
  if (outage || error.type !== 'ComparisonError') {
    // Argo CD caches a failure too, and only a hard refresh gets past that.
    const period = Math.floor(view.now / BYPASS_CACHE_EVERY);
    if (message.includes('(cached)')) needs.push(confirmation(view, `cached ${period}`, 'hard'));
    return waitFor(`Argo CD to compare the app (${message})`, { code: outage, evidence, needs });
  }

  if (!expectation.change && !arrival.confirmedByGit) needs.push(repeat(READ_HEADS_EVERY, { kind: 'read-heads' }));
  if (isRenderOfThisChange(view) && !hasRenderedBefore(view)) {
    // The error may be left from before the push, or be a passing fault: only one that outlives a fresh render counts.
    const freshRender = confirmation(view, 'render error', 'hard');
    if (freshRender.confirmed)
      return end('manifest-error', sentence(`The revision does not render: ${message}`), evidence);
    needs.push(freshRender);
  }
  return waitFor(`the manifests to render (${message})`, { code: 'manifest-error', evidence, needs });
}

/** The error names no revision. After a push, the branch's head is this change or a later one; a watcher must ask git. */
function isRenderOfThisChange({ expectation, arrival }: RolloutView): boolean {
  if (!expectation.change) return arrival.confirmedByGit;
  return !arrival.parentBehind && (arrival.confirmedByGit || arrival.position !== undefined);
}

/** A revision that got as far as the workloads did render, so the error is a later commit's. */
function hasRenderedBefore({ state, images, targetWorkloads }: RolloutView): boolean {
  return state.reached.applied ?? (images.missing.length === 0 && targetWorkloads.some(({ hasNewSpec }) => hasNewSpec));
}
