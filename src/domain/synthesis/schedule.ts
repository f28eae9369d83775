// The scheduler's whole decision: every op in order, and what each one waits for.
import { type ArgoNamespaces, qualify } from '../common/app-id.js';
import { SECOND } from '../common/duration.js';
import { describeLock, type Lock, lockOn } from '../rollout/locks.js';
import { classify, isDeferred, retryTime } from './classify.js';
import { type Gate, gateOf, gateWaitsFor } from './gate.js';
import { inDispatchOrder, type Op } from './order.js';
import { type Composition, type Cooldown, latestSynthesis, type Synthesizer, writingSynthesis } from './resources.js';

/** How often in a row deferred inputs may go before a Synthesizer's change that is due. */
const MAX_PASSED_OVER = 3;

export interface Fleet {
  compositions: Composition[];
  synthesizers: Synthesizer[];
  locks: Lock[];
  /** The scheduler's own copy, which outlives the Synthesizer whose status holds it too. */
  cooldown?: Cooldown;
}

export interface ScheduleSettings {
  concurrency: number;
  /** Milliseconds. */
  cooldown: number;
  argoNamespaces: ArgoNamespaces;
  /** Whether the app's Argo CD is unavailable while another one is not. */
  hasOutageOfItsOwn?: (app: string) => boolean;
}

interface Wait {
  waitingFor: string;
  /** Epoch milliseconds; absent when only a change can end the wait. */
  until?: number;
}

export interface Schedule {
  /** In dispatch order. */
  pending: (Op & Partial<Wait>)[];
  /** The first op that is due. */
  next?: Op;
  /** What the cooldown becomes when `next` is dispatched, if that is deferred. */
  cooldown?: Cooldown;
  /** When time alone may make an op due. */
  wakeAt?: number;
  /** Each of these holds a render slot. */
  rendering: Composition[];
  gates: Gate[];
}

const ARGO_RECHECK_INTERVAL_MS = 10 * SECOND;

const iso = (time: number): string => new Date(time).toISOString();

function lastCooldown({ cooldown, synthesizers }: Fleet): Cooldown | undefined {
  return synthesizers.reduce(
    (last, { status }) =>
      status?.cooldown && (!last || status.cooldown.started > last.started) ? status.cooldown : last,
    cooldown,
  );
}

function lockWait({ composition }: Op, locks: Lock[], argoNamespaces: ArgoNamespaces): Wait | undefined {
  const lock = locks.length > 0 ? lockOn(qualify(composition.spec.application, argoNamespaces), locks) : undefined;
  if (!lock) return undefined;
  return { waitingFor: `a lock to end. ${describeLock(lock)}`, until: lock.until ? Date.parse(lock.until) : undefined };
}

/** Its synthesis would wait for Argo CD in a render slot, which the apps of the other Argo CDs need. */
function argoWait({ composition }: Op, { hasOutageOfItsOwn }: ScheduleSettings, now: number): Wait | undefined {
  if (!hasOutageOfItsOwn?.(composition.spec.application)) return undefined;
  return { waitingFor: 'its Argo CD, which is unavailable', until: now + ARGO_RECHECK_INTERVAL_MS };
}

function gateWait(op: Op, gate: Gate): Wait | undefined {
  const waitingFor = gateWaitsFor(op, gate);
  return waitingFor ? { waitingFor } : undefined;
}

function cooldownWait(last: Cooldown | undefined, settings: ScheduleSettings, now: number): Wait | undefined {
  const until = last ? Date.parse(last.started) + settings.cooldown : 0;
  return until > now ? { waitingFor: `the cooldown to end at ${iso(until)}`, until } : undefined;
}

function retryWait({ composition, reason }: Op, now: number): Wait | undefined {
  const latest = latestSynthesis(composition);
  const until = reason === 'Retry' && latest ? retryTime(latest) : 0;
  return until > now ? { waitingFor: `its retry at ${iso(until)}`, until } : undefined;
}

function gatesOf({ compositions, synthesizers }: Fleet): Map<string, Gate> {
  const members = new Map(synthesizers.map(({ metadata }) => [metadata.name, [] as Composition[]]));
  for (const composition of compositions) members.get(composition.spec.synthesizer.name)?.push(composition);
  return new Map(synthesizers.map((one) => [one.metadata.name, gateOf(one, members.get(one.metadata.name) ?? [])]));
}

/** The cooldown that dispatching `next` starts, if any. */
function cooldownAfter(next: Op, pending: Schedule['pending'], passedOver: number, now: number): Cooldown | undefined {
  if (!isDeferred(next.reason)) return undefined;
  const due = pending.filter(({ waitingFor }) => !waitingFor);
  const isSynthesizerDue = due.some(({ reason }) => reason === 'SynthesizerModified');
  const passesOver = isSynthesizerDue && next.reason === 'DeferredInputModified';
  return { started: iso(now), passedOver: passesOver ? passedOver + 1 : 0 };
}

export function schedule(fleet: Fleet, settings: ScheduleSettings, now: number): Schedule {
  const gates = gatesOf(fleet);
  const rendering = fleet.compositions.filter((one) => {
    const writing = writingSynthesis(one);
    return writing && !writing.synthesized;
  });
  const last = lastCooldown(fleet);
  const forCooldown = cooldownWait(last, settings, now);
  const forRenderSlot = rendering.length >= settings.concurrency ? { waitingFor: 'a free render slot' } : undefined;

  const ops: Schedule['pending'] = [];
  let wakeAt: number | undefined;
  for (const composition of fleet.compositions) {
    const gate = gates.get(composition.spec.synthesizer.name);
    const reason = gate && classify(composition, gate.synthesizer);
    if (!reason) continue;
    const op = { composition, synthesizer: gate.synthesizer, reason };
    const wait: Wait | undefined =
      lockWait(op, fleet.locks, settings.argoNamespaces) ??
      gateWait(op, gate) ??
      argoWait(op, settings, now) ??
      (isDeferred(reason) ? forCooldown : retryWait(op, now)) ??
      forRenderSlot;
    if (wait?.until) wakeAt = Math.min(wakeAt ?? Infinity, wait.until);
    ops.push(Object.assign(op, wait));
  }

  const passedOver = last?.passedOver ?? 0;
  const pending = inDispatchOrder(ops, passedOver >= MAX_PASSED_OVER);
  const next = pending.find(({ waitingFor }) => !waitingFor);
  const cooldown = next && cooldownAfter(next, pending, passedOver, now);
  return { pending, next, cooldown, wakeAt, rendering, gates: [...gates.values()] };
}
