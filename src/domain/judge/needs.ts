// What a rule needs in order to decide later. Rules only return these; `planNextSteps` turns them into actions.
import { SECOND } from '../common/duration.js';
import type { Action } from './observation.js';
import type { ChecksState, JudgeState, Soak, SoakedPods } from './state.js';

/** Measures how long a condition has held. It runs only for as long as each evaluation returns it. */
export interface Timer {
  kind: 'timer';
  condition: string;
  since: number;
  endsAt: number;
  elapsed: boolean;
}

/** Has Argo CD refresh until it has answered a request made while the condition held. */
export interface Confirmation {
  kind: 'confirmation';
  condition: string;
  since: number;
  hard: boolean;
  confirmed: boolean;
}

export type Need =
  | Timer
  | Confirmation
  /** An urgent refresh is repeated quickly at first; any other every 10 s. */
  | { kind: 'refresh'; urgent: boolean }
  | { kind: 'repeat'; action: Action; interval: number }
  | { kind: 'wake'; at: number }
  /** `after` is the key of the operation that the app shows now. */
  | { kind: 'start-sync'; revision: string; after: string }
  /** Without `soak`, the soak has been interrupted and has yet to start again. */
  | { kind: 'keep-soak'; soak?: Soak; pods?: SoakedPods }
  | { kind: 'keep-checks'; checks: ChecksState };

/** The time of an evaluation, and what earlier ones left. */
export interface Clock {
  now: number;
  state: JudgeState;
}

export function timer({ now, state }: Clock, condition: string, duration: number): Timer {
  const since = state.since[condition] ?? now;
  return { kind: 'timer', condition, since, endsAt: since + duration, elapsed: now >= since + duration };
}

export function confirmation(
  { now, state }: Clock,
  condition: string,
  type: 'normal' | 'hard' = 'normal',
): Confirmation {
  const hard = type === 'hard';
  const since = state.since[condition] ?? now;
  const answered = hard ? state.refresh.answeredHard : state.refresh.answered;
  return { kind: 'confirmation', condition, since, hard, confirmed: answered !== undefined && answered >= since };
}

/** Makes `action` due now, and again after each `interval`. */
export const repeat = (interval: number, action: Action): Need => ({ kind: 'repeat', action, interval });
export const wakeAt = (at: number): Need => ({ kind: 'wake', at });

export const URGENT_REFRESH: Need = { kind: 'refresh', urgent: true };
export const PERIODIC_REFRESH: Need = { kind: 'refresh', urgent: false };
export const FRESH_READ: Need = repeat(SECOND, { kind: 'read-app' });
