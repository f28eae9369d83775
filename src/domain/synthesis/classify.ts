// Why a Composition needs rendering, if it does.
import { MINUTE, SECOND } from '../common/duration.js';
import { inputsWaitFor, isNewer } from './inputs.js';
import {
  type Composition,
  forceToken,
  isOutdated,
  latestSynthesis,
  runningSynthesis,
  type Synthesis,
  type SynthesisReason,
  type Synthesizer,
} from './resources.js';

const SHORTEST_RETRY = 5 * SECOND;
const LONGEST_RETRY = 10 * MINUTE;

export const isDeferred = (reason: SynthesisReason): boolean =>
  reason === 'DeferredInputModified' || reason === 'SynthesizerModified';

function sideEffect(
  composition: Composition,
  synthesizer: Synthesizer,
  latest: Synthesis,
): SynthesisReason | undefined {
  if (composition.metadata.annotations?.['slipway/ignore-side-effects'] === 'true') return undefined;
  const changed = (synthesizer.spec.refs ?? []).filter((ref) => {
    const now = composition.status?.inputRevisions?.find(({ key }) => key === ref.key);
    const then = latest.inputRevisions.find(({ key }) => key === ref.key);
    return now && then && isNewer(now, then);
  });
  if (changed.some(({ defer }) => !defer)) return 'InputModified';
  if (runningSynthesis(composition)) return undefined;
  if (changed.length > 0) return 'DeferredInputModified';
  return isOutdated(latest, synthesizer) ? 'SynthesizerModified' : undefined;
}

export function classify(composition: Composition, synthesizer: Synthesizer): SynthesisReason | undefined {
  const { metadata, status } = composition;
  if (metadata.deletionTimestamp || inputsWaitFor(composition, synthesizer, status?.inputRevisions)) return undefined;
  const latest = latestSynthesis(composition);
  if (!latest || (!status?.inFlightSynthesis && !latest.synthesized)) return 'InitialSynthesis';
  const force = forceToken(composition);
  if (force && force !== latest.forceResynthesis) return 'ForcedResynthesis';
  if (latest.observedCompositionGeneration !== metadata.generation) return 'CompositionModified';
  return sideEffect(composition, synthesizer, latest) ?? (latest.canceled ? 'Retry' : undefined);
}

/** Epoch milliseconds. The pause grows with each attempt, also for a render that fails at once. */
export function retryTime({ initialized, canceled = initialized, attempts }: Synthesis): number {
  const ended = Date.parse(canceled);
  const step = Math.max(SHORTEST_RETRY, 1.5 * (ended - Date.parse(initialized)));
  return ended + Math.min(LONGEST_RETRY, step * attempts);
}
