// Something is left to sync, and no operation runs: wait for one, or start it.
import { hasAutoSync, revisionsOf } from '../../common/application.js';
import { MINUTE, SECOND } from '../../common/duration.js';
import { isOperationFromBefore } from '../facts/lookup.js';
import { mayStartSync } from '../facts/skipped-hooks.js';
import type { RolloutView } from '../facts/types.js';
import { type Wait, waitFor } from '../finding.js';
import { inBrackets } from '../messages.js';
import { confirmation, type Need, repeat, timer } from '../needs.js';
import { isOfComparedRevision, operationKey } from '../operation.js';

/** Auto-sync starts within this time of a comparison. */
const AUTO_SYNC_DELAY = SECOND;
const CHECK_WINDOW_EVERY = 10 * SECOND;

const comparedRevision = ({ app }: RolloutView): string => revisionsOf(app.status?.sync).join();

/** Whether slipway has started a sync of the compared revision, and Argo CD has taken it up. */
export function hasStartedSync(view: RolloutView): boolean {
  const { sync } = view.state;
  return sync?.revision === comparedRevision(view) && sync.after !== operationKey(view.operation);
}

/** Whether the compared revision has been synced during this rollout, by anyone. */
export function hasSyncedComparedRevision(view: RolloutView): boolean {
  const { app, operation, operationOwner } = view;
  if (hasStartedSync(view)) return true;
  if (!operation || operationOwner !== 'this-change') return false;
  return !isOperationFromBefore(view) && isOfComparedRevision(app, operation);
}

/** `subject` names what is left to sync. */
export function awaitSyncStart(view: RolloutView, subject: string): Wait {
  const { app, observation, operation } = view;
  const isAutomatic = hasAutoSync(app);
  if (!isAutomatic && !mayStartSync(view)) return awaitManualSync(view, subject);

  const text = `${isAutomatic ? 'auto-sync' : 'a sync'} to start for ${subject}`;
  const idle = timer(view, `idle ${comparedRevision(view)} ${operationKey(operation)}`, AUTO_SYNC_DELAY);
  const needs: Need[] = [idle];
  if (isAutomatic) {
    // Auto-sync has stalled only if Argo CD has compared the app once more and still done nothing.
    if (!idle.elapsed) return waitFor(text, { needs });
    const comparedAgain = confirmation(view, `still ${idle.condition}`);
    needs.push(comparedAgain);
    if (!comparedAgain.confirmed) return waitFor(text, { needs });
  }

  needs.push(repeat(CHECK_WINDOW_EVERY, { kind: 'check-window', of: isAutomatic ? 'auto' : 'manual' }));
  const { window, failures } = observation;
  if (window?.closed) return waitFor(`a closed sync window to open${inBrackets(window.closed)}`, { needs });

  const isKnownOpen = window !== undefined && window.at >= idle.since && !failures?.['check-window'];
  if (isKnownOpen && mayStartSync(view))
    needs.push({ kind: 'start-sync', revision: comparedRevision(view), after: operationKey(operation) });
  return waitFor(text + inBrackets(failures?.sync ?? failures?.['check-window']), { needs });
}

function awaitManualSync({ app, expectation, observation, operation }: RolloutView, subject: string): Wait {
  const owner = app.metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet');
  const wasSyncedBySet = operation?.operation?.initiatedBy?.username === 'applicationset-controller';
  // A RollingSync turns auto-sync off and syncs its apps in order, which `--sync` would jump.
  if (owner && (observation.hasRollingSync ?? wasSyncedBySet))
    return waitFor(`the RollingSync of the ApplicationSet ${owner.name} to reach this app`);

  const isUnknown = owner !== undefined && observation.hasRollingSync === undefined;
  if (isUnknown)
    return waitFor(`a person or the ApplicationSet ${owner.name} to sync ${subject}`, {
      needs: [repeat(MINUTE, { kind: 'read-application-set' })],
    });
  const takesSyncFlag = expectation.file === undefined && expectation.startsSync !== 'never';
  return waitFor(`a person to sync ${subject}, since auto-sync is off${takesSyncFlag ? ' (or pass --sync)' : ''}`);
}
