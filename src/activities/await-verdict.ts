import { Context } from '@temporalio/activity';
import { HOUR, SECOND } from '../domain/common/duration.js';
import { NEW_CLOCKS } from '../domain/judge/agenda.js';
import type { Baseline } from '../domain/judge/baseline.js';
import type { Expectation, Verdict } from '../domain/judge/expectation.js';
import { judge } from '../domain/judge/judge.js';
import type { Clocks, Observation } from '../domain/judge/types.js';
import { Refresher } from '../observer/refresher.js';
import { withEvidence } from './verdict/evidence.js';
import { Lookout, type Surroundings } from './verdict/lookout.js';

/** What one stretch of waiting leaves to the next, and when. */
export interface Handover {
  clocks: Clocks;
  at: number;
}

/** One stretch of waiting. */
export interface Watch {
  expectation: Expectation;
  baseline: Baseline;
  handover?: Handover;
  /** Return at this time, in epoch milliseconds, even without a verdict. */
  until?: number;
}

export interface VerdictActivities {
  /** Returns the verdict, or the clocks when the soak first begins or `until` has come. */
  awaitVerdict(watch: Watch): Promise<{ judgement: Verdict } | Handover>;
}

/** The CLI reads `waitingFor`. */
type Heartbeat = Clocks & { waitingFor?: string };

/** What a worker that takes over, perhaps after the deadline, gets to find out how things stand. */
const TAKEOVER_PATIENCE = 15 * SECOND;

/** A handover that takes longer is a gap in observation. */
const SEAMLESS = 5 * SECOND;

/** A sleep that any change cuts short. */
class Alarm {
  private hasRung = false;
  private wake?: () => void;

  readonly ring = (): void => {
    this.hasRung = true;
    this.wake?.();
  };

  async sleepUntil(time: number): Promise<void> {
    const timer = setTimeout(this.ring, Math.min(time - Date.now(), HOUR));
    if (!this.hasRung) await new Promise<void>((resolve) => (this.wake = resolve));
    clearTimeout(timer);
    this.hasRung = false;
  }
}

function resume({ info }: Context, { expectation, handover }: Watch): Heartbeat {
  const given = handover?.clocks ?? NEW_CLOCKS;
  const isLate = Date.now() > (handover ? handover.at + SEAMLESS : expectation.deadline);
  if (info.attempt === 1 && !isLate) return given;
  // Nobody was watching in between, so the soak starts again.
  const { soak, ...clocks } = (info.heartbeatDetails as Heartbeat | undefined) ?? given;
  return { ...clocks, patientUntil: Date.now() + TAKEOVER_PATIENCE };
}

/** As rare as the timeout allows: the heartbeats of a thousand waiting rollouts load Temporal. */
function heartbeatInterval({ info: { heartbeatTimeoutMs = 0 } }: Context): number {
  return Math.max(SECOND, Math.min(heartbeatTimeoutMs * 0.75, heartbeatTimeoutMs - 7 * SECOND));
}

export function createVerdictActivities({
  registryProxy,
  ...adapters
}: Omit<Surroundings, 'refresher'> & { registryProxy?: string }): VerdictActivities {
  const world = { ...adapters, refresher: new Refresher(adapters.argo) };

  function explain(watch: Watch, observation: Observation, now: number, judgement: Verdict): Promise<Verdict> {
    const { expectation, baseline } = watch;
    const { sighting } = observation;
    if (sighting.kind !== 'seen') return Promise.resolve(judgement);
    return withEvidence(world.argo, sighting.view, judgement, expectation.settings.showLogs, (events) => {
      const ruling = judge(expectation, baseline, { ...observation, events }, now);
      return ruling.kind === 'verdict' ? ruling.judgement : judgement;
    });
  }

  return {
    async awaitVerdict(given) {
      const context = Context.current();
      const expectation = { ...given.expectation, registryProxy };
      const { baseline, until = Infinity } = given;
      let { waitingFor, ...clocks } = resume(context, given);
      const beat = (): void => context.heartbeat({ waitingFor, ...clocks });
      const alarm = new Alarm();
      const lookout = new Lookout(world, expectation, alarm.ring);
      const pulse = setInterval(beat, heartbeatInterval(context));
      context.cancellationSignal.addEventListener('abort', alarm.ring);
      try {
        while (!context.cancellationSignal.aborted) {
          const now = Date.now();
          const observation = { ...lookout.observe(), clocks };
          const ruling = judge(expectation, baseline, observation, now);
          if (ruling.kind === 'verdict')
            return { judgement: await explain({ expectation, baseline }, observation, now, ruling.judgement) };

          const { sighting } = observation;
          for (const action of ruling.actions)
            lookout.perform(action, sighting.kind === 'seen' ? sighting.view.app : undefined);
          clocks = ruling.clocks;
          if (now >= until || (clocks.reached.soak && !given.handover?.clocks.reached.soak)) return { clocks, at: now };
          if (lookout.hasSighting && ruling.waitingFor !== waitingFor) {
            waitingFor = ruling.waitingFor;
            beat();
          }
          await alarm.sleepUntil(Math.min(ruling.wakeAt, until));
        }
        // For the worker that takes over, if this one is shutting down.
        beat();
        return await context.cancelled;
      } finally {
        clearInterval(pulse);
        lookout.close();
      }
    },
  };
}
