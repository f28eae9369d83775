import { qualify } from '../../domain/common/app-id.js';
import { MINUTE, SECOND } from '../../domain/common/duration.js';
import { Outage } from '../../domain/common/errors.js';
import type { Lock } from '../../domain/rollout/locks.js';
import { type Gate, gateOf, gateStatus, gateWaitsFor } from '../../domain/synthesis/gate.js';
import type { Op } from '../../domain/synthesis/order.js';
import { compositionId, type Cooldown, type SynthesisReason } from '../../domain/synthesis/resources.js';
import { type Schedule, schedule, type ScheduleSettings } from '../../domain/synthesis/schedule.js';
import { dispatched, knowsSynthesis } from '../../domain/synthesis/status.js';
import type { FleetCache } from '../../kube/synthesis/fleet.js';
import type { Store } from '../../kube/synthesis/store.js';

const SHOWN = 5;
/** In case a wake was lost. */
const LONGEST_SLEEP = 5 * MINUTE;
const SLEEP_WHILE_BLIND = 5 * SECOND;
const CACHE_PATIENCE = 2 * SECOND;

interface Dependencies {
  store: Store;
  fleet: FleetCache;
  settings: ScheduleSettings;
  locks: () => Promise<Lock[]>;
}

/** One synthesis of one Composition. */
export interface Ticket {
  /** `namespace/name`. */
  composition: string;
  uuid: string;
}

/** All that the scheduler remembers. */
export interface SchedulerState {
  last?: Ticket;
  cooldown?: Cooldown;
}

/** An op, with the versions that it was decided on. */
export interface PlannedOp {
  composition: string;
  app: string;
  reason: SynthesisReason;
  resourceVersion: string;
  synthesizer: { name: string; uid: string; generation: number };
  cooldown?: Cooldown;
}

export interface Plan {
  op?: PlannedOp;
  /** Milliseconds, if there is no op and nothing wakes it. */
  sleep: number;
  /** Markdown of a bounded size, for the Temporal UI. */
  details: string;
}

export interface SchedulingActivities {
  planNext(state: SchedulerState): Promise<Plan>;
  /** Returns the scheduler's new state, or nothing if the op was decided on something that has changed since. */
  dispatch(op: PlannedOp, uuid: string): Promise<SchedulerState | undefined>;
}

function section(title: string, count: number, lines: string[]): string {
  return [`**${title}: ${count}**`, ...lines.map((line) => `- ${line}`)].join('\n');
}

/** In code spans, since a lock's reason is anyone's text. */
const code = (text: string): string => `\`${text.slice(0, 200).replaceAll('`', "'")}\``;

function describe({ rendering, pending, gates }: Schedule): string {
  const halted = gates.filter((gate) => gate.halted);
  const next = pending
    .slice(0, SHOWN)
    .map(
      ({ composition, reason, waitingFor }) =>
        `${code(compositionId(composition))} ${reason}${waitingFor ? `, waits for ${code(waitingFor)}` : ''}`,
    );
  const inFlight = rendering.slice(0, SHOWN).map((composition) => code(compositionId(composition)));
  const names = halted.slice(0, SHOWN).map(({ synthesizer }) => code(synthesizer.metadata.name));
  return [
    section('In flight', rendering.length, inFlight),
    section('Next', pending.length, next),
    ...(halted.length > 0 ? [section('Halted', halted.length, names)] : []),
  ].join('\n\n');
}

export function createSchedulingActivities({ store, fleet, settings, locks }: Dependencies): SchedulingActivities {
  /** A plan that missed the last dispatch would overrun the concurrency limit and the gate. */
  async function catchUp({ composition, uuid }: Ticket): Promise<void> {
    const shows = (): boolean => knowsSynthesis(fleet.composition(composition), uuid);
    if (shows() || !knowsSynthesis(await store.composition(composition), uuid)) return;
    if (!(await fleet.reaches(shows, CACHE_PATIENCE)))
      throw new Outage(
        'argo-unreachable',
        `The watch of Compositions has not shown the dispatch of ${composition} yet.`,
      );
  }

  async function recordGate(gate: Gate): Promise<void> {
    if (!gateStatus(gate, Date.now())) return;
    const { name } = gate.synthesizer.metadata;
    const members = fleet.compositions.values().filter(({ spec }) => spec.synthesizer.name === name);
    await store.changeSynthesizer(name, (fresh) => gateStatus(gateOf(fresh, members), Date.now()));
  }

  function planned({ composition, synthesizer, reason }: Op, cooldown?: Cooldown): PlannedOp {
    const { name, uid, generation } = synthesizer.metadata;
    return {
      composition: compositionId(composition),
      app: qualify(composition.spec.application, settings.argoNamespace),
      reason,
      resourceVersion: composition.metadata.resourceVersion,
      synthesizer: { name, uid, generation },
      cooldown,
    };
  }

  async function claim(plan: PlannedOp, uuid: string): Promise<boolean> {
    const [composition, synthesizer] = await Promise.all([
      store.composition(plan.composition),
      store.synthesizer(plan.synthesizer.name),
    ]);
    if (knowsSynthesis(composition, uuid)) return true;
    if (composition?.metadata.resourceVersion !== plan.resourceVersion) return false;
    const { uid, generation } = plan.synthesizer;
    if (synthesizer?.metadata.uid !== uid || synthesizer.metadata.generation !== generation) return false;
    const op = { composition, synthesizer, reason: plan.reason };
    if (gateWaitsFor(op, gateOf(synthesizer, []))) return false;
    return store.swapStatus(composition, dispatched(op, uuid, Date.now()));
  }

  return {
    async planNext({ last, cooldown }) {
      await fleet.reaches(() => fleet.state.is !== 'loading', CACHE_PATIENCE);
      const { state } = fleet;
      if (state.is !== 'current') return { sleep: SLEEP_WHILE_BLIND, details: `**Paused** ${code(state.why)}` };
      const [inForce] = await Promise.all([locks(), last && catchUp(last)]);
      const [compositions, synthesizers] = [fleet.compositions.values(), fleet.synthesizers.values()];
      const now = Date.now();
      const decided = schedule({ compositions, synthesizers, locks: inForce, cooldown }, settings, now);
      // Before the dispatch, which may replace the only other record of a failure.
      for (const gate of decided.gates) await recordGate(gate);
      return {
        op: decided.next && planned(decided.next, decided.cooldown),
        sleep: Math.max(1, Math.min(LONGEST_SLEEP, (decided.wakeAt ?? Infinity) - Date.now())),
        details: describe(decided),
      };
    },

    async dispatch(op, uuid) {
      if (!(await claim(op, uuid))) return undefined;
      const cooldown = op.cooldown && { ...op.cooldown, started: new Date().toISOString() };
      if (cooldown) await store.changeSynthesizer(op.synthesizer.name, ({ status }) => ({ ...status, cooldown }));
      return { last: { composition: op.composition, uuid }, ...(cooldown && { cooldown }) };
    },
  };
}
