import { type Composition, REASONS, type SynthesisReason, type Synthesizer } from './resources.js';

const TWO_TO_THE_32 = 2 ** 32;
const hex = (half: number): string => half.toString(16).padStart(8, '0');

/** 64-bit FNV-1 of ASCII text, as 16 hex digits. In two halves, because BigInt is too slow for a large fleet. */
function fnv1(text: string): string {
  let [high, low] = [0xcbf29ce4, 0x84222325];
  for (let index = 0; index < text.length; index++) {
    // The prime is 2^40 + 0x1b3.
    const product = low * 0x1b3;
    high = (Math.imul(high, 0x1b3) + (low << 8) + Math.floor(product / TWO_TO_THE_32)) >>> 0;
    low = (product ^ text.charCodeAt(index)) >>> 0;
  }
  return hex(high) + hex(low);
}

/** Gives each generation of a Synthesizer its own repeatable order, so that the same team is not always first. */
export function rolloutHash({ metadata }: Synthesizer, composition: Composition): string {
  return fnv1(`${metadata.uid}:${metadata.generation}:${composition.metadata.uid}`);
}

/** A synthesis that the scheduler may dispatch, and why. */
export interface Op {
  composition: Composition;
  synthesizer: Synthesizer;
  reason: SynthesisReason;
}

const compare = (one: string, other: string): number => (one < other ? -1 : one > other ? 1 : 0);

/** By reason, then rollout hash descending, then uid. `synthesizersFirst` puts `SynthesizerModified` before deferred inputs. */
export function inDispatchOrder<T extends Op>(ops: T[], synthesizersFirst = false): T[] {
  const priorityOf = (reason: SynthesisReason): number =>
    synthesizersFirst && reason === 'DeferredInputModified'
      ? REASONS.indexOf('SynthesizerModified') + 0.5
      : REASONS.indexOf(reason);
  return ops
    .map((op) => ({
      op,
      priority: priorityOf(op.reason),
      hash: op.reason === 'SynthesizerModified' ? rolloutHash(op.synthesizer, op.composition) : '',
      uid: op.composition.metadata.uid,
    }))
    .sort((one, other) => one.priority - other.priority || compare(other.hash, one.hash) || compare(one.uid, other.uid))
    .map(({ op }) => op);
}
