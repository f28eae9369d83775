// Argo CD's source hydrator could not render the dry branch, or not commit the result. No condition of the app says so.
import { awaitsHydration } from '../facts/arrival.js';
import type { RolloutView } from '../facts/types.js';
import { end, type Finding, pass, waitFor } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { confirmation, timer } from '../needs.js';
import { outageIn } from '../outages.js';

const FAILING = 'hydration fails';
const CANNOT_COMMIT = /failed to (commit hydrated manifests|create commit service|get hydrator credentials)/;

/**
 * A failed render may name no commit, and may be left from before the push. Each refresh has the hydrator try
 * the branch's head again, so a failure that lasts for the grace is one of this change.
 */
export function changeCanBeHydrated(view: RolloutView): Finding {
  const { app, expectation, state } = view;
  const operation = app.status?.sourceHydrator?.currentOperation;
  if (!operation || !awaitsHydration(view)) return pass();

  const failing = timer(view, FAILING, expectation.settings.grace);
  const refreshed = confirmation(view, FAILING);
  const isTryingAgain = operation.phase === 'Hydrating' && state.since[FAILING] !== undefined;
  if (operation.phase !== 'Failed') return pass({ needs: isTryingAgain ? [failing] : [] });

  const message = cleanMessage(operation.message);
  const evidence = [{ resource: `Application/${app.metadata.name}`, message }];
  const outage = outageIn(message) ?? (CANNOT_COMMIT.test(message) ? 'argo-unreachable' : undefined);
  const text = `Argo CD to hydrate the commit (${message})`;
  if (outage) return waitFor(text, { code: outage, evidence });

  const isOfThisChange = operation.drySHA === expectation.change?.commit || failing.elapsed;
  if (isOfThisChange && refreshed.confirmed)
    return end('manifest-error', sentence(`The revision cannot be hydrated: ${message}`), evidence);
  return waitFor(text, { code: 'manifest-error', evidence, needs: [failing, refreshed] });
}
