// When to ask Argo CD for a refresh.
import type { Application } from '../../common/application.js';
import { backoff, SECOND } from '../../common/duration.js';
import { extend } from '../extend.js';
import { pendingRefreshOf } from '../facts/gather.js';
import type { JudgeInput } from '../facts/types.js';
import { type Need, repeat, timer, wakeAt } from '../needs.js';
import type { Action } from '../observation.js';
import type { RefreshState } from '../state.js';

const FIRST_PAUSE = SECOND / 2;
const LONGEST_PAUSE = 10 * SECOND;
/** A refresh that has been pending for this long may have been overlooked. */
export const OVERLOOKED_AFTER = 5 * SECOND;
/** Keeps a timer that fires on time from finding its own last refresh still recent enough. */
const TIMER_SLACK = SECOND / 4;

interface WantedRefresh {
  hard: boolean;
  urgent: boolean;
  /** Whether a condition that needs confirming has only just begun. */
  isNew: boolean;
}

export interface RefreshPlan {
  state: RefreshState;
  actions: Action[];
  needs: Need[];
}

/** The one request that serves all the needs. Every rollout begins with one. */
function wantedRefresh({ state }: JudgeInput, needs: Need[]): WantedRefresh | undefined {
  const unconfirmed = needs.flatMap((need) => (need.kind === 'confirmation' && !need.confirmed ? need : []));
  const refreshes = needs.flatMap((need) => (need.kind === 'refresh' ? need : []));
  const isFirst = state.refresh.firstAskedAt === undefined;
  if (!isFirst && unconfirmed.length === 0 && refreshes.length === 0) return undefined;
  return {
    hard: unconfirmed.some(({ hard }) => hard),
    urgent: isFirst || unconfirmed.length > 0 || refreshes.some(({ urgent }) => urgent),
    isNew: unconfirmed.some(({ condition }) => state.since[condition] === undefined),
  };
}

function pauseAfter(tries: number, { urgent }: WantedRefresh): number {
  return urgent ? backoff(tries, FIRST_PAUSE, LONGEST_PAUSE) : LONGEST_PAUSE;
}

export function planRefresh(input: JudgeInput, app: Application | undefined, needs: Need[]): RefreshPlan {
  const { now, expectation, baseline } = input;
  const wanted = wantedRefresh(input, needs);
  // Reset the backoff when the condition is new.
  const keepsBackoff = wanted?.urgent && !wanted.isNew;
  const state = { ...input.state.refresh, tries: keepsBackoff ? input.state.refresh.tries : 0 };
  if (!wanted) return { state, actions: [], needs: [] };

  if (state.firstAskedAt !== undefined) {
    if (!app) return { state, actions: [], needs: [] };
    // Argo CD would swallow a request made while it serves another. The annotation's removal wakes the judge.
    const pending = pendingRefreshOf(app);
    if (pending) return planTypeSwitch(input, state, pending);
  }

  const pause = pauseAfter(state.tries, wanted);
  const lastAskedAt = state.open?.at ?? state.answered ?? -Infinity;
  const isFirstUrgentTry = wanted.urgent && state.tries === 0;
  if (!isFirstUrgentTry && now < lastAskedAt + pause)
    return { state, actions: [], needs: [wakeAt(lastAskedAt + pause)] };

  const { hard } = wanted;
  // Rollouts that only watch may be many, and share their app's refreshes.
  const maxAge = !expectation.change && !hard ? pause - TIMER_SLACK : 0;
  const tries = wanted.urgent ? state.tries + 1 : state.tries;
  const open = { at: now, hard, reconciledAt: app ? app.status?.reconciledAt : baseline.reconciledAt };
  return {
    state: extend(state, { firstAskedAt: state.firstAskedAt ?? now, open, tries }),
    actions: [{ kind: 'refresh', hard, maxAge }],
    needs: [wakeAt(now + pauseAfter(tries, wanted))],
  };
}

/** Argo CD overlooks a request that comes just as it writes the app, until the app changes again. */
function planTypeSwitch(input: JudgeInput, state: RefreshState, pending: string): RefreshPlan {
  // A switch makes a hard refresh a normal one, so one that is merely slow would never get to count.
  if (pending === 'hard' && state.nudged) return { state, actions: [], needs: [] };
  const unserved = timer(input, `pending ${pending}`, OVERLOOKED_AFTER);
  if (!unserved.elapsed) return { state, actions: [], needs: [unserved] };
  return {
    state: { ...state, nudged: true },
    actions: [],
    needs: [unserved, repeat(LONGEST_PAUSE, { kind: 'nudge' })],
  };
}
