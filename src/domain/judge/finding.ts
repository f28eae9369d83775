// What one rule makes of a rollout.
import { type Evidence, type Outcome, outcomeFor, type ReasonCode } from '../rollout/result.js';
import type { Need } from './needs.js';

/** The rollout is over, and not deployed. */
export interface End {
  kind: 'end';
  outcome: Outcome;
}

/** Something is still missing. */
export interface Wait {
  kind: 'wait';
  /** Completes "waiting for: …". */
  text: string;
  needs: Need[];
  evidence?: Evidence[];
  /** What it comes to at the deadline, if not `timeout`. */
  code?: ReasonCode;
  /** Read from the workloads themselves, so it is true even if Argo CD's controller has stopped. */
  fromWorkloads?: boolean;
  /** Only time is missing, and that time may run past the deadline. */
  outlastsDeadline?: boolean;
}

/** The rule has no objection now. */
export interface Pass {
  kind: 'pass';
  warnings: string[];
  needs: Need[];
  /** It passes because nothing has happened for some time. */
  restsOnSilence?: boolean;
}

export type Finding = End | Wait | Pass;

export function end(code: ReasonCode, message: string, evidence?: Evidence[]): End {
  return { kind: 'end', outcome: outcomeFor(code, message, evidence) };
}

export function waitFor(text: string, details: Partial<Omit<Wait, 'kind' | 'text'>> = {}): Wait {
  return { kind: 'wait', text, needs: [], ...details };
}

export function pass(details: Partial<Omit<Pass, 'kind'>> = {}): Pass {
  return { kind: 'pass', warnings: [], needs: [], ...details };
}

export function withNeeds<F extends Finding>(finding: F, needs: Need[]): F {
  return finding.kind === 'end' ? finding : { ...finding, needs: [...needs, ...finding.needs] };
}

/** Applies `rules` in order, up to the first that does not pass. The needs and warnings of those before it are kept. */
export function applyRules<View>(rules: ((view: View) => Finding)[], view: View): Finding {
  const passed = pass();
  for (const rule of rules) {
    const finding = rule(view);
    if (finding.kind !== 'pass') return withNeeds(finding, passed.needs);
    passed.needs.push(...finding.needs);
    passed.warnings.push(...finding.warnings);
  }
  return passed;
}
