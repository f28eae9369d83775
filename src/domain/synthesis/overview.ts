import { truncate } from '../common/text.js';
import type { Gate } from './gate.js';
import { type Composition, compositionId, latestSynthesis, writingSynthesis } from './resources.js';
import type { Schedule } from './schedule.js';

export interface HaltedSynthesizer {
  synthesizer: string;
  generation: number;
  /** The first few of the Compositions on which that generation failed. */
  failed: string[];
}

export interface CompositionsOverview {
  /** `app` is as the Composition writes it. Release 0.1.0 sends neither it nor `synthesizer`. */
  compositions: { name: string; state: string; error: string | null; app?: string; synthesizer?: string }[];
  /** Absent if there is none. */
  halted?: HaltedSynthesizer[];
  pending: { composition: string; reason: string; waitingFor: string | null }[];
  /** Set when the fleet is too large for the lists to be whole. */
  total?: { compositions: number; pending: number };
}

// These keep the answer inside one Temporal payload.
const MAX_ROWS = 2000;
const MAX_TEXT_LENGTH = 300;
const MAX_HALTED = 100;
const MAX_FAILED_NAMED = 10;

function stateOf(composition: Composition): string {
  const writing = writingSynthesis(composition);
  if (writing) return writing.synthesized ? 'committing' : 'rendering';
  if (composition.status?.waitingFor) return 'waiting';
  const status = latestSynthesis(composition)?.rollout?.status ?? 'pending';
  return status === 'running' ? 'verifying' : status;
}

function errorOf({ status }: Composition): string | undefined {
  return status?.waitingFor ? `Waiting for ${status.waitingFor.replace(/\.$/, '')}.` : status?.error;
}

const shortOrNull = (text: string | undefined): string | null =>
  text ? truncate(text, MAX_TEXT_LENGTH) : (text ?? null);

function haltedIn(gates: Gate[]): HaltedSynthesizer[] {
  return gates
    .filter(({ halted }) => halted)
    .slice(0, MAX_HALTED)
    .map(({ synthesizer: { metadata }, failed }) => ({
      synthesizer: metadata.name,
      generation: metadata.generation,
      failed: failed.slice(0, MAX_FAILED_NAMED),
    }));
}

/** To follow "Synthesizer NAME is halted:". */
export function describeHalt({ generation, failed }: HaltedSynthesizer): string {
  const where = failed.length > 0 ? ` on ${failed.join(', ')}` : '';
  return `generation ${generation} failed${where}. Fix the Synthesizer: its next generation starts afresh.`;
}

/** The part of `overview` that concerns the apps for which `matches` holds. */
export function overviewOfApps(
  overview: CompositionsOverview,
  matches: (app: string) => boolean,
): CompositionsOverview {
  const compositions = overview.compositions.filter(({ app }) => app !== undefined && matches(app));
  const names = new Set(compositions.map(({ name }) => name));
  const synthesizers = new Set(compositions.map(({ synthesizer }) => synthesizer));
  const halted = (overview.halted ?? [])
    .filter(({ synthesizer }) => synthesizers.has(synthesizer))
    .map((halt) => ({ ...halt, failed: halt.failed.filter((name) => names.has(name)) }));
  // What an op waits for may name the Compositions of other apps.
  const others = new Set(overview.compositions.map(({ name }) => name).filter((name) => !names.has(name)));
  const isOther = (word: string): boolean => others.has(word);
  const pending = overview.pending
    .filter(({ composition }) => names.has(composition))
    .map((op) => (op.waitingFor?.split(/,? /).some(isOther) ? { ...op, waitingFor: 'other Compositions' } : op));
  return { compositions, pending, ...(halted.length > 0 && { halted }) };
}

/** Sorted by name. Of a fleet too large for one answer, the deployed Compositions are left out first. */
export function overviewOf(compositions: Composition[], { pending, gates }: Schedule): CompositionsOverview {
  const byName = (one: { name: string }, other: { name: string }): number => (one.name < other.name ? -1 : 1);
  const rows = compositions
    .map((one) => ({
      name: compositionId(one),
      state: stateOf(one),
      error: shortOrNull(errorOf(one)),
      app: one.spec.application,
      synthesizer: one.spec.synthesizer.name,
    }))
    .sort((one, other) => Number(one.state === 'deployed') - Number(other.state === 'deployed') || byName(one, other));
  const halted = haltedIn(gates);
  return {
    compositions: rows.slice(0, MAX_ROWS).sort(byName),
    ...(halted.length > 0 && { halted }),
    pending: pending.slice(0, MAX_ROWS).map(({ composition, reason, waitingFor }) => ({
      composition: compositionId(composition),
      reason,
      waitingFor: shortOrNull(waitingFor),
    })),
    ...(rows.length > MAX_ROWS && { total: { compositions: rows.length, pending: pending.length } }),
  };
}
