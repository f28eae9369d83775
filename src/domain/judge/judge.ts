import type { AppView } from '../common/cluster.js';
import type { Baseline } from './baseline.js';
import type { Expectation, Verdict } from './expectation.js';
import { gatherFacts } from './facts/gather.js';
import type { JudgeInput } from './facts/types.js';
import { type Finding, withNeeds } from './finding.js';
import type { Observation } from './observation.js';
import { type NextSteps, planNextSteps } from './plan/next-steps.js';
import { appNotSeen } from './rules/app-not-seen.js';
import { applyDeadline } from './rules/deadline.js';
import { evaluate } from './rules/index.js';
import type { JudgeState } from './state.js';

const MAX_WARNINGS = 20;

export type Decision =
  | { kind: 'verdict'; verdict: Verdict }
  /** Judge again, with `state`, when the observation changes or at `wakeAt`. */
  | ({ kind: 'waiting'; waitingFor: string } & NextSteps);

/** Makes every verdict: it gathers facts, applies the rules, and plans actions. It reads no clock and does nothing itself. */
export function judge(
  expectation: Expectation,
  baseline: Baseline,
  observation: Observation,
  state: JudgeState,
  now: number,
): Decision {
  const input: JudgeInput = { expectation, baseline, observation, state, now };
  const seen = seenApp(input);
  const view = seen && gatherFacts(input, seen);

  const found: Finding = view ? withNeeds(evaluate(view), view.needs) : appNotSeen(input);
  const finding = found.kind === 'wait' ? applyDeadline(view ?? input, found) : found;

  switch (finding.kind) {
    case 'end':
      return { kind: 'verdict', verdict: { ...finding.outcome, warnings: [] } };
    case 'pass':
      return { kind: 'verdict', verdict: { status: 'deployed', warnings: finding.warnings.slice(0, MAX_WARNINGS) } };
    case 'wait':
      return { kind: 'waiting', waitingFor: finding.text, ...planNextSteps(view ?? input, view?.app, finding.needs) };
  }
}

/** Undefined too for an app that is being deleted, or that was deleted and made anew. */
function seenApp({ observation: { snapshot }, baseline }: JudgeInput): AppView | undefined {
  if (snapshot.kind !== 'seen') return undefined;
  const { uid, deletionTimestamp } = snapshot.view.app.metadata;
  const isSameApp = uid === (baseline.uid ?? uid);
  return isSameApp && !deletionTimestamp ? snapshot.view : undefined;
}
