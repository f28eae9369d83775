import { qualify } from '../../domain/common/app-id.js';
import { MINUTE, SECOND } from '../../domain/common/duration.js';
import { Outage } from '../../domain/common/errors.js';
import type { Lock } from '../../domain/rollout/locks.js';
import { describePause, describeSchedule } from '../../domain/synthesis/describe-schedule.js';
import { type Gate, gateOf, gateStatus, gateWaitsFor } from '../../domain/synthesis/gate.js';
import type { Op } from '../../domain/synthesis/order.js';
import {
  compositionId,
  type Cooldown,
  type SynthesisReason,
  type SynthesisRef,
} from '../../domain/synthesis/resources.js';
import { schedule, type ScheduleSettings } from '../../domain/synthesis/schedule.js';
import { listsSynthesis, statusAfterDispatch } from '../../domain/synthesis/status.js';
import type { FleetCache } from '../../kube/synthesis/fleet.js';
import type { Store } from '../../kube/synthesis/store.js';

/** In case a `wake` signal was lost. */
const MAX_SLEEP = 5 * MINUTE;
const SLEEP_WHILE_WATCH_IS_DOWN = 5 * SECOND;
const CACHE_TIMEOUT = 2 * SECOND;

interface Dependencies {
  store: Store;
  fleet: FleetCache;
  settings: ScheduleSettings;
  locks: () => Promise<Lock[]>;
}

/** All that the scheduler remembers. */
export interface SchedulerState {
  /** The synthesis that was dispatched last. */
  last?: SynthesisRef;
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
  /** For how many milliseconds the scheduler sleeps if there is no op and no signal. */
  sleep: number;
  /** Markdown of a bounded size, for the Temporal UI. */
  details: string;
}

export interface SchedulingActivities {
  planNext(state: SchedulerState): Promise<Plan>;
  /** Returns the scheduler's new state, or nothing if the op was decided on something that has changed since. */
  dispatch(op: PlannedOp, uuid: string): Promise<SchedulerState | undefined>;
}

export function createSchedulingActivities({ store, fleet, settings, locks }: Dependencies): SchedulingActivities {
  /** A plan that missed the last dispatch would overrun the concurrency limit and the gate. */
  async function waitForCacheToShow({ composition, uuid }: SynthesisRef): Promise<void> {
    const cacheShowsIt = (): boolean => listsSynthesis(fleet.composition(composition), uuid);
    if (cacheShowsIt() || !listsSynthesis(await store.composition(composition), uuid)) return;
    if (!(await fleet.waitUntil(cacheShowsIt, CACHE_TIMEOUT)))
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

  function toPlannedOp({ composition, synthesizer, reason }: Op, cooldown?: Cooldown): PlannedOp {
    const { name, uid, generation } = synthesizer.metadata;
    return {
      composition: compositionId(composition),
      app: qualify(composition.spec.application, settings.argoNamespaces),
      reason,
      resourceVersion: composition.metadata.resourceVersion,
      synthesizer: { name, uid, generation },
      cooldown,
    };
  }

  /** Writes the synthesis into the Composition's status, unless something has changed since the plan. */
  async function writeDispatch(plan: PlannedOp, uuid: string): Promise<boolean> {
    const [composition, synthesizer] = await Promise.all([
      store.composition(plan.composition),
      store.synthesizer(plan.synthesizer.name),
    ]);
    if (listsSynthesis(composition, uuid)) return true;
    if (composition?.metadata.resourceVersion !== plan.resourceVersion) return false;
    const { uid, generation } = plan.synthesizer;
    if (synthesizer?.metadata.uid !== uid || synthesizer.metadata.generation !== generation) return false;
    const op = { composition, synthesizer, reason: plan.reason };
    if (gateWaitsFor(op, gateOf(synthesizer, []))) return false;
    return store.swapStatus(composition, statusAfterDispatch(op, uuid, Date.now()));
  }

  return {
    async planNext({ last, cooldown }) {
      await fleet.waitUntil(() => fleet.state.kind !== 'loading', CACHE_TIMEOUT);
      const { state } = fleet;
      if (state.kind !== 'current') return { sleep: SLEEP_WHILE_WATCH_IS_DOWN, details: describePause(state.why) };
      const [inForce] = await Promise.all([locks(), last && waitForCacheToShow(last)]);
      const [compositions, synthesizers] = [fleet.compositions.values(), fleet.synthesizers.values()];
      const now = Date.now();
      const decided = schedule({ compositions, synthesizers, locks: inForce, cooldown }, settings, now);
      // The gates are recorded before the dispatch, which may replace the only other record of a failure.
      for (const gate of decided.gates) await recordGate(gate);
      return {
        op: decided.next && toPlannedOp(decided.next, decided.cooldown),
        sleep: Math.max(1, Math.min(MAX_SLEEP, (decided.wakeAt ?? Infinity) - Date.now())),
        details: describeSchedule(decided),
      };
    },

    async dispatch(op, uuid) {
      if (!(await writeDispatch(op, uuid))) return undefined;
      const cooldown = op.cooldown && { ...op.cooldown, started: new Date().toISOString() };
      if (cooldown) await store.changeSynthesizer(op.synthesizer.name, ({ status }) => ({ ...status, cooldown }));
      return { last: { composition: op.composition, uuid }, ...(cooldown && { cooldown }) };
    },
  };
}
