// The health gate: a Synthesizer's new generation moves on only while those that took it are healthy.
import {
  type Composition,
  compositionId,
  runningSynthesis,
  type Synthesis,
  type Synthesizer,
  type SynthesizerStatus,
  unfinished,
  usedGeneration,
} from './resources.js';
import type { Op } from './order.js';

const NAMES_SHOWN = 10;

export interface Gate {
  synthesizer: Synthesizer;
  /** Compositions that took this generation and still await a verdict. */
  unverified: Set<string>;
  /** Sorted. */
  failed: string[];
  halted: boolean;
  /** What a Composition that has not taken this generation yet must wait for. */
  closedUntil?: string;
}

const triesOut = (synthesis: Synthesis | undefined, synthesizer: Synthesizer): synthesis is Synthesis =>
  synthesis?.gated === true && usedGeneration(synthesis, synthesizer);

/** Only a try whose verdict can still come holds a place. Any other would stall the fleet with nothing to end it. */
function isUnverified(composition: Composition, synthesizer: Synthesizer): boolean {
  if (unfinished(composition).some((one) => triesOut(one, synthesizer))) return true;
  const { currentSynthesis: current, inFlightSynthesis: retry } = composition.status ?? {};
  const isStuck = composition.metadata.deletionTimestamp || retry?.renderFailed || retry?.rollout?.status === 'refused';
  return triesOut(current, synthesizer) && current.rollout?.status === 'aborted' && !isStuck;
}

const hasFailed = ({ renderFailed, rollout }: Synthesis): boolean => renderFailed ?? rollout?.status === 'failed';

/** Only a forced try clears a failure. An edit that works around the fault says nothing for the other Compositions. */
function isCleared({ status }: Composition, synthesizer: Synthesizer): boolean {
  const current = status?.currentSynthesis;
  return (
    current?.reason === 'ForcedResynthesis' &&
    current.rollout?.status === 'deployed' &&
    usedGeneration(current, synthesizer)
  );
}

function some(names: string[]): string {
  const more = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** Failures come from the Synthesizer's status too, since a Composition's record of one can be replaced or deleted. */
export function gateOf(synthesizer: Synthesizer, members: Composition[]): Gate {
  const { metadata, spec, status } = synthesizer;
  const failed = new Set(status?.observedGeneration === metadata.generation ? status.failed : []);
  const unverified = new Set<string>();
  for (const member of members) {
    const { inFlightSynthesis, currentSynthesis, previousSynthesis } = member.status ?? {};
    // A verdict that comes after the next commit is written to the previous synthesis.
    const tries = [inFlightSynthesis, currentSynthesis, previousSynthesis];
    if (isCleared(member, synthesizer)) failed.delete(compositionId(member));
    else if (tries.some((one) => triesOut(one, synthesizer) && hasFailed(one))) failed.add(compositionId(member));
    if (isUnverified(member, synthesizer)) unverified.add(compositionId(member));
  }
  const { maxInFlight = 1, maxFailures = 1 } = spec.rollout ?? {};
  const halted = failed.size >= maxFailures;
  const gate = { synthesizer, unverified, failed: [...failed].sort(), halted };
  if (halted) return { ...gate, closedUntil: `a new generation of Synthesizer ${metadata.name}, which is halted` };
  if (unverified.size < maxInFlight) return gate;
  return { ...gate, closedUntil: `${some([...unverified].sort())} to be verified (maxInFlight is ${maxInFlight})` };
}

/** Whether a render now would move a Composition that has output in git to a new generation, or another Synthesizer. */
export function movesGeneration({ status }: Composition, synthesizer: Synthesizer): boolean {
  const current = status?.currentSynthesis;
  if (!current) return false;
  // Only a gated synthesis has an older generation's output to go back to.
  return !usedGeneration(current, synthesizer) || Boolean(current.gated && current.rolledBack);
}

/** Whether the gate counts this op's outcome. It does until the generation has been deployed on this Composition. */
export function isGated({ composition, synthesizer }: Op): boolean {
  const current = composition.status?.currentSynthesis;
  const isUnproven = triesOut(current, synthesizer) && current.rollout?.status !== 'deployed';
  return isUnproven || movesGeneration(composition, synthesizer);
}

export function gateWaitsFor({ composition, synthesizer, reason }: Op, gate: Gate): string | undefined {
  if (reason === 'ForcedResynthesis' || !movesGeneration(composition, synthesizer)) return undefined;
  const current = composition.status?.currentSynthesis;
  // Its failure is recorded only then, and may halt the Synthesizer.
  if (triesOut(current, synthesizer) && current.rollout?.status === 'running') return 'its rollback to end';
  const takesOver = triesOut(runningSynthesis(composition), synthesizer);
  return takesOver && !gate.halted ? undefined : gate.closedUntil;
}

/** The Synthesizer's status with the gate's state in it. Undefined if it says that already. */
export function gateStatus({ synthesizer, failed, halted }: Gate, now: number): SynthesizerStatus | undefined {
  const { metadata, status } = synthesizer;
  if (status?.observedGeneration === metadata.generation && String(status.failed ?? []) === String(failed))
    return undefined;
  const before = status?.conditions?.find(({ type }) => type === 'Halted');
  const state = halted ? 'True' : 'False';
  const failures = failed.length > 0 ? `failed on ${some(failed)}` : 'has no failures';
  const wayOut = halted ? ' Fix the Synthesizer: its next generation starts afresh.' : '';
  const condition = {
    type: 'Halted',
    status: state,
    reason: halted ? 'TooManyFailures' : 'BelowMaxFailures',
    message: `Generation ${metadata.generation} ${failures}.${wayOut}`,
    lastTransitionTime: (before?.status === state && before.lastTransitionTime) || new Date(now).toISOString(),
  };
  return { ...status, observedGeneration: metadata.generation, failed, conditions: [condition] };
}
