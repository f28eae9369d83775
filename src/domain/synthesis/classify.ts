// Why a Composition needs rendering, if it does.
import { MINUTE, SECOND } from '../common/duration.js';
import { inputsWaitFor, isNewer } from './inputs.js';
import {
  type Composition,
  forceToken,
  isOutdated,
  latestSynthesis,
  type Synthesis,
  type SynthesisReason,
  type Synthesizer,
  writingSynthesis,
} from './resources.js';

const MIN_RETRY_PAUSE = 5 * SECOND;
const MAX_RETRY_PAUSE = 10 * MINUTE;

/** A deferred op waits for the fleet's cooldown. */
export const isDeferred = (reason: SynthesisReason): boolean =>
  reason === 'DeferredInputModified' || reason === 'SynthesizerModified';

/** A change to an input or to the Synthesizer, as opposed to one to the Composition itself. */
function sideEffectReason(
  composition: Composition,
  synthesizer: Synthesizer,
  latest: Synthesis,
): SynthesisReason | undefined {
  if (composition.metadata.annotations?.['slipway/ignore-side-effects'] === 'true') return undefined;
  const changed = (synthesizer.spec.refs ?? []).filter((ref) => {
    const current = composition.status?.inputRevisions?.find(({ key }) => key === ref.key);
    const rendered = latest.inputRevisions.find(({ key }) => key === ref.key);
    return current && rendered && isNewer(current, rendered);
  });
  if (changed.some(({ defer }) => !defer)) return 'InputModified';
  if (writingSynthesis(composition)) return undefined;
  if (changed.length > 0) return 'DeferredInputModified';
  return isOutdated(latest, synthesizer) ? 'SynthesizerModified' : undefined;
}

export function classify(composition: Composition, synthesizer: Synthesizer): SynthesisReason | undefined {
  const { metadata, status } = composition;
  if (metadata.deletionTimestamp || inputsWaitFor(composition, synthesizer, status?.inputRevisions)) return undefined;
  const latest = latestSynthesis(composition);
  if (!latest) return 'InitialSynthesis';
  if (!status?.inFlightSynthesis && !latest.synthesized) return 'InitialSynthesis';
  const force = forceToken(composition);
  if (force && force !== latest.forceResynthesis) return 'ForcedResynthesis';
  if (latest.observedCompositionGeneration !== metadata.generation) return 'CompositionModified';
  return sideEffectReason(composition, synthesizer, latest) ?? (latest.canceled ? 'Retry' : undefined);
}

/** When a synthesis that ended without a verdict is tried again, in epoch milliseconds. The pause grows with each attempt. */
export function retryTime({ initialized, canceled = initialized, attempts }: Synthesis): number {
  const ended = Date.parse(canceled);
  const step = Math.max(MIN_RETRY_PAUSE, 1.5 * (ended - Date.parse(initialized)));
  return ended + Math.min(MAX_RETRY_PAUSE, step * attempts);
}
