import { Context } from '@temporalio/activity';
import { startTimer } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import type { Baseline } from '../domain/judge/baseline.js';
import type { Expectation, Verdict } from '../domain/judge/expectation.js';
import { type Decision, judge } from '../domain/judge/judge.js';
import type { Observation } from '../domain/judge/observation.js';
import { afterGap, INITIAL_STATE, type JudgeState } from '../domain/judge/state.js';
import { Refresher } from '../observer/refresher.js';
import { withEvidence } from './verdict/evidence.js';
import { type CollectorDependencies, ObservationCollector } from './verdict/observation-collector.js';

/** What one `awaitVerdict` leaves to the next, and when. `clocks` is the name that histories have recorded. */
export interface Handover {
  clocks: JudgeState;
  at: number;
}

export interface Watch {
  expectation: Expectation;
  baseline: Baseline;
  handover?: Handover;
  /** Return at this time, in epoch milliseconds, even without a verdict. */
  until?: number;
}

export interface VerdictActivities {
  /** Returns the verdict, or the judge's state when the soak first begins or `until` has come. */
  awaitVerdict(watch: Watch): Promise<{ judgement: Verdict } | Handover>;
}

/** The CLI reads `waitingFor`. */
type Heartbeat = JudgeState & { waitingFor?: string };

/** What a worker that takes over, perhaps after the deadline, gets to find out how things stand. */
const TAKEOVER_GRACE = 15 * SECOND;

/** A handover that takes longer is a gap in observation. */
const MAX_HANDOVER_TIME = 5 * SECOND;

/** One refresh changes an app several times, and a thousand rollouts may wait on it. */
const BURST_TIME = 300;

/**
 * The refreshes of idle rollouts, and all heartbeats, fall on multiples of these, so that the process wakes once for many.
 * Waking for each of a thousand costs more than the work itself.
 */
const IDLE_TIMER_STEP = SECOND / 4;
const HEARTBEAT_STEP = SECOND;

/** A sleep that an interruption cuts short, even one that came before it began. */
class InterruptibleSleep {
  private isInterrupted = false;
  private wake?: () => void;
  private delayed?: NodeJS.Timeout;

  readonly interrupt = (): void => {
    this.isInterrupted = true;
    this.wake?.();
  };

  /** Further calls do not put the interruption off. */
  interruptIn(milliseconds: number): void {
    this.delayed ??= setTimeout(this.interrupt, milliseconds).unref();
  }

  async until(time: number): Promise<void> {
    const cancelTimer = startTimer(time - Date.now(), this.interrupt);
    if (!this.isInterrupted) await new Promise<void>((resolve) => (this.wake = resolve));
    cancelTimer();
    clearTimeout(this.delayed);
    this.delayed = undefined;
    this.isInterrupted = false;
  }
}

/**
 * Whether a rollout only watches, and has nothing to do until somebody commits its images.
 * One that needs a refresh urgently must see each change, since the annotation alone may show the answer.
 */
function isIdle({ change }: Expectation, { reached, refresh }: JudgeState): boolean {
  return !change && !reached.arrived && refresh.answered !== undefined && refresh.tries === 0;
}

/** `wakeAt`, or the next common step if no verdict can be due then: the deadline and the judge's timers are exact. */
export function sharedWakeTime(expectation: Expectation, state: JudgeState, wakeAt: number): number {
  const hasTimers = Object.keys(state.since).length > 0;
  if (!isIdle(expectation, state) || hasTimers || wakeAt >= expectation.deadline) return wakeAt;
  return Math.min(Math.ceil(wakeAt / IDLE_TIMER_STEP) * IDLE_TIMER_STEP, expectation.deadline);
}

function resumedState({ info }: Context, { expectation, handover }: Watch): Heartbeat {
  const given = handover?.clocks ?? INITIAL_STATE;
  const isLate = Date.now() > (handover ? handover.at + MAX_HANDOVER_TIME : expectation.deadline);
  if (info.attempt === 1 && !isLate) return given;
  // Nobody was watching in between, so the soak starts again, and no check passes on what was measured before.
  const state = afterGap((info.heartbeatDetails as Heartbeat | undefined) ?? given);
  // The switch of a refresh may still have been in the lost worker's queue.
  const refresh = { ...state.refresh, nudged: undefined };
  return { ...state, refresh, patientUntil: Date.now() + TAKEOVER_GRACE };
}

/** As rare as the timeout allows: the heartbeats of a thousand waiting rollouts load Temporal. */
function heartbeatInterval({ info: { heartbeatTimeoutMs = 0 } }: Context): number {
  return Math.max(SECOND, Math.min(heartbeatTimeoutMs * 0.75, heartbeatTimeoutMs - 7 * SECOND));
}

/** Calls `heartbeat` at least once in `interval`. Returns the function that stops it. */
function startHeartbeats(interval: number, heartbeat: () => void): () => void {
  let timer: NodeJS.Timeout;
  function schedule(): void {
    const pastStep = (Date.now() + interval) % HEARTBEAT_STEP;
    timer = setTimeout(() => {
      schedule();
      heartbeat();
    }, interval - pastStep);
  }
  schedule();
  return () => clearTimeout(timer);
}

export function createVerdictActivities({
  registryProxy,
  ...adapters
}: Omit<CollectorDependencies, 'refresher'> & { registryProxy?: string }): VerdictActivities {
  const { argo } = adapters;
  const refresher = new Refresher({ refresh: (app, type) => argo.for(app).refresh(app, type) });

  async function explain(
    { app, settings }: Expectation,
    observation: Observation,
    verdict: Verdict,
    decide: (observation: Observation) => Decision,
  ): Promise<Verdict> {
    const { snapshot } = observation;
    if (snapshot.kind !== 'seen') return verdict;
    return withEvidence(argo.for(app), snapshot.view, verdict, settings.showLogs, (events) => {
      const decision = decide({ ...observation, events: { ...observation.events, ...events } });
      return decision.kind === 'verdict' ? decision.verdict : verdict;
    });
  }

  return {
    async awaitVerdict(watch) {
      const context = Context.current();
      const expectation = { ...watch.expectation, registryProxy };
      const { baseline, until = Infinity } = watch;
      let { waitingFor, ...state } = resumedState(context, watch);
      const heartbeat = (): void => context.heartbeat({ waitingFor, ...state });
      const sleep = new InterruptibleSleep();
      const onChange = (): void => (isIdle(expectation, state) ? sleep.interruptIn(BURST_TIME) : sleep.interrupt());
      const collector = new ObservationCollector({ ...adapters, refresher }, expectation, onChange);
      const stopHeartbeats = startHeartbeats(heartbeatInterval(context), heartbeat);
      context.cancellationSignal.addEventListener('abort', sleep.interrupt);
      try {
        while (!context.cancellationSignal.aborted) {
          const now = Date.now();
          const decide = (observation: Observation): Decision => judge(expectation, baseline, observation, state, now);
          const observation = collector.observe();
          const decision = decide(observation);
          if (decision.kind === 'verdict')
            return { judgement: await explain(expectation, observation, decision.verdict, decide) };

          const { snapshot } = observation;
          for (const action of decision.actions)
            collector.start(action, snapshot.kind === 'seen' ? snapshot.view : undefined);
          state = decision.state;
          const hasBegunSoak = state.reached.soak && !watch.handover?.clocks.reached.soak;
          if (now >= until || hasBegunSoak) return { clocks: state, at: now };
          if (collector.hasLoaded && decision.waitingFor !== waitingFor) {
            waitingFor = decision.waitingFor;
            heartbeat();
          }
          await sleep.until(Math.min(sharedWakeTime(expectation, state, decision.wakeAt), until));
        }
        // For the worker that takes over, if this one is shutting down.
        heartbeat();
        return await context.cancelled;
      } finally {
        stopHeartbeats();
        collector.close();
      }
    },
  };
}
