// The judge's last step: from what the rules need, the actions that are due and when to judge again.
import type { Application } from '../../common/application.js';
import { SECOND } from '../../common/duration.js';
import type { JudgeInput } from '../facts/types.js';
import { type Need, wakeAt } from '../needs.js';
import { type Action, actionKey } from '../observation.js';
import { afterGap, type JudgeState } from '../state.js';
import { planRefresh } from './refresh.js';

const RETRY_SYNC_AFTER = 5 * SECOND;

export interface NextSteps {
  actions: Action[];
  wakeAt: number;
  state: JudgeState;
}

/** `app` is undefined while it cannot be seen. */
export function planNextSteps(input: JudgeInput, app: Application | undefined, needs: Need[]): NextSteps {
  const { state, now } = input;
  const refresh = planRefresh(input, app, needs);
  // A timer that no rule returns any more stops, unless the app cannot be seen. So does a soak, in any case.
  const kept = afterGap(state);
  const { since, did } = app ? { since: {}, did: {} } : state;
  const steps: NextSteps = {
    actions: [],
    wakeAt: Infinity,
    state: { ...kept, since: { ...since }, did: { ...did }, refresh: refresh.state },
  };
  for (const need of [...needs, ...refresh.needs]) addNeed(steps, need, state, now);
  return { ...steps, actions: [...steps.actions, ...refresh.actions] };
}

function addNeed(steps: NextSteps, need: Need, before: JudgeState, now: number): void {
  const { state, actions } = steps;
  switch (need.kind) {
    case 'wake':
      if (need.at > now) steps.wakeAt = Math.min(steps.wakeAt, need.at);
      return;
    case 'timer':
      state.since[need.condition] = need.since;
      return addNeed(steps, wakeAt(need.endsAt), before, now);
    case 'confirmation':
      state.since[need.condition] = need.since;
      return;
    case 'repeat': {
      const key = actionKey(need.action);
      const last = state.did[key] ?? before.did[key];
      const isDue = last === undefined || now >= last + need.interval;
      if (isDue) actions.push(need.action);
      state.did[key] = isDue ? now : last;
      return addNeed(steps, wakeAt(state.did[key] + need.interval), before, now);
    }
    case 'start-sync': {
      if (!state.sync || now >= state.sync.at + RETRY_SYNC_AFTER) {
        actions.push({ kind: 'sync' });
        state.sync = { revision: need.revision, after: need.after, at: now };
      }
      return addNeed(steps, wakeAt(state.sync.at + RETRY_SYNC_AFTER), before, now);
    }
    case 'keep-soak':
      state.soak = need.soak;
      state.soakedPods = need.pods;
      if (need.soak) state.reached = { ...state.reached, soak: true };
      return;
    case 'keep-checks':
      state.checks = need.checks;
      return;
    case 'refresh':
      // `planRefresh` has merged these into one request.
      return;
  }
}
