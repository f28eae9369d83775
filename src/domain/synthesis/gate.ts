// The health gate: a Synthesizer's new generation reaches more Compositions only while those that have it are healthy.
// A trial is a synthesis that moves a Composition to that generation; the gate counts the outcomes of trials.
import { shortList } from '../common/text.js';
import type { Op } from './order.js';
import {
  type Composition,
  compositionId,
  type Synthesis,
  type Synthesizer,
  type SynthesizerStatus,
  unfinishedSyntheses,
  usedGeneration,
  writingSynthesis,
} from './resources.js';

const MAX_NAMES_SHOWN = 10;

export interface Gate {
  synthesizer: Synthesizer;
  /** The Compositions whose trial still awaits a verdict. */
  unverified: Set<string>;
  /** The Compositions whose trial failed, sorted. */
  failed: string[];
  halted: boolean;
  /** Set while the gate is closed: what the next trial must wait for. */
  waitingFor?: string;
}

const isTrialOf = (synthesis: Synthesis | undefined, synthesizer: Synthesizer): synthesis is Synthesis =>
  synthesis?.gated === true && usedGeneration(synthesis, synthesizer);

/** Only a trial whose verdict can still come counts toward `maxInFlight`. Any other would close the gate for ever. */
function isUnverified(composition: Composition, synthesizer: Synthesizer): boolean {
  if (unfinishedSyntheses(composition).some((one) => isTrialOf(one, synthesizer))) return true;
  const { currentSynthesis: current, inFlightSynthesis: retry } = composition.status ?? {};
  if (composition.metadata.deletionTimestamp) return false;
  if (retry?.renderFailed || retry?.rollout?.status === 'refused') return false;
  return isTrialOf(current, synthesizer) && current.rollout?.status === 'aborted';
}

const hasFailed = ({ renderFailed, rollout }: Synthesis): boolean => renderFailed ?? rollout?.status === 'failed';

function hasFailedTrial({ status }: Composition, synthesizer: Synthesizer): boolean {
  // A verdict that comes after the next commit is written to the previous synthesis.
  const syntheses = [status?.inFlightSynthesis, status?.currentSynthesis, status?.previousSynthesis];
  return syntheses.some((one) => isTrialOf(one, synthesizer) && hasFailed(one));
}

/** Only a forced synthesis clears a failure. An edit that works around the fault says nothing for the other Compositions. */
function clearsFailure({ status }: Composition, synthesizer: Synthesizer): boolean {
  const current = status?.currentSynthesis;
  return (
    current?.reason === 'ForcedResynthesis' &&
    current.rollout?.status === 'deployed' &&
    usedGeneration(current, synthesizer)
  );
}

const listNames = (names: string[]): string => shortList(names, MAX_NAMES_SHOWN);

/** Failures come from the Synthesizer's status too, since a Composition's record of one can be replaced or deleted. */
export function gateOf(synthesizer: Synthesizer, members: Composition[]): Gate {
  const { metadata, spec, status } = synthesizer;
  const failed = new Set(status?.observedGeneration === metadata.generation ? status.failed : []);
  const unverified = new Set<string>();
  for (const member of members) {
    const id = compositionId(member);
    if (clearsFailure(member, synthesizer)) failed.delete(id);
    else if (hasFailedTrial(member, synthesizer)) failed.add(id);
    if (isUnverified(member, synthesizer)) unverified.add(id);
  }
  const { maxInFlight = 1, maxFailures = 1 } = spec.rollout ?? {};
  const halted = failed.size >= maxFailures;
  const gate = { synthesizer, unverified, failed: [...failed].sort(), halted };
  if (halted) return { ...gate, waitingFor: `a new generation of Synthesizer ${metadata.name}, which is halted` };
  if (unverified.size < maxInFlight) return gate;
  return { ...gate, waitingFor: `${listNames([...unverified].sort())} to be verified (maxInFlight is ${maxInFlight})` };
}

/** Whether a render now would move a Composition that has output in git to a new generation, or another Synthesizer. */
export function movesGeneration({ status }: Composition, synthesizer: Synthesizer): boolean {
  const current = status?.currentSynthesis;
  if (!current) return false;
  // Only a gated synthesis has an older generation's output to go back to.
  return !usedGeneration(current, synthesizer) || Boolean(current.gated && current.rolledBack);
}

/** Whether the op's synthesis is a trial. Each one is, until the generation has been deployed on this Composition. */
export function isGated({ composition, synthesizer }: Op): boolean {
  const current = composition.status?.currentSynthesis;
  const isUnproven = isTrialOf(current, synthesizer) && current.rollout?.status !== 'deployed';
  return isUnproven || movesGeneration(composition, synthesizer);
}

/** What the gate makes this op wait for, if anything. */
export function gateWaitsFor({ composition, synthesizer, reason }: Op, gate: Gate): string | undefined {
  if (reason === 'ForcedResynthesis' || !movesGeneration(composition, synthesizer)) return undefined;
  const current = composition.status?.currentSynthesis;
  // A trial's failure is recorded only after its rollback, and may halt the Synthesizer.
  if (isTrialOf(current, synthesizer) && current.rollout?.status === 'running') return 'its rollback to end';
  const replacesTrial = isTrialOf(writingSynthesis(composition), synthesizer);
  return replacesTrial && !gate.halted ? undefined : gate.waitingFor;
}

/** The Synthesizer's status with the gate's state in it. Undefined if the status is up to date. */
export function gateStatus({ synthesizer, failed, halted }: Gate, now: number): SynthesizerStatus | undefined {
  const { metadata, status } = synthesizer;
  const isSameGeneration = status?.observedGeneration === metadata.generation;
  if (isSameGeneration && String(status.failed ?? []) === String(failed)) return undefined;
  const previous = status?.conditions?.find(({ type }) => type === 'Halted');
  const state = halted ? 'True' : 'False';
  const failures = failed.length > 0 ? `failed on ${listNames(failed)}` : 'has no failures';
  const advice = halted ? ' Fix the Synthesizer: its next generation starts afresh.' : '';
  const condition = {
    type: 'Halted',
    status: state,
    reason: halted ? 'TooManyFailures' : 'BelowMaxFailures',
    message: `Generation ${metadata.generation} ${failures}.${advice}`,
    lastTransitionTime: (previous?.status === state && previous.lastTransitionTime) || new Date(now).toISOString(),
  };
  return { ...status, observedGeneration: metadata.generation, failed, conditions: [condition] };
}
