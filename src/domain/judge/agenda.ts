import { type Application, REFRESH_ANNOTATION } from '../common/application.js';
import { backoff, SECOND } from '../common/duration.js';
import type { Action, Clocks } from './types.js';

export const NEW_CLOCKS: Clocks = { since: {}, did: {}, refresh: { tries: 0 }, reached: {} };

const FIRST_PAUSE = SECOND / 2;
const LONGEST_PAUSE = 10 * SECOND;
export const OVERLOOKED_AFTER = 5 * SECOND;
/** Keeps a timer that fires on time from finding its own last refresh still recent enough. */
const TIMER_SLACK = SECOND / 4;

/** The judge's notes during one ruling: which clocks run on, what is to be done, and when to look again. */
export class Agenda {
  readonly clocks: Clocks;
  readonly actions: Action[] = [];
  wakeAt = Infinity;
  private wanted?: { hard: boolean; urgent: boolean };

  /** A clock that the ruling does not mention again stops, unless the app cannot be seen. */
  constructor(
    private readonly before: Clocks,
    readonly now: number,
    private readonly app: Application | undefined,
  ) {
    const { since, did, refresh, reached } = before;
    const kept = app ? { since: {}, did: {} } : { since: { ...since }, did: { ...did } };
    this.clocks = { ...before, ...kept, refresh: { ...refresh }, reached: { ...reached } };
    this.noticeAnswer();
  }

  /** Whether `time` has come. If not, the judge is woken then. */
  passed(time: number): boolean {
    if (this.now < time) this.wakeAt = Math.min(this.wakeAt, time);
    return this.now >= time;
  }

  /** Notes that `condition` holds, and says since when. */
  since(condition: string): number {
    return (this.clocks.since[condition] = this.before.since[condition] ?? this.now);
  }

  lasted(condition: string, duration: number): boolean {
    return this.passed(this.since(condition) + duration);
  }

  /** Makes `action` due now, and again after each `interval`. */
  every(interval: number, action: Action): void {
    const key = Object.values(action).join(' ');
    const last = this.clocks.did[key] ?? this.before.did[key];
    const isDue = last === undefined || this.now >= last + interval;
    if (isDue) this.actions.push(action);
    this.passed((this.clocks.did[key] = isDue ? this.now : last) + interval);
  }

  /** Asks for a fresh observation. */
  look(): void {
    this.every(SECOND, { kind: 'look' });
  }

  /** Whether `condition` has outlived a refresh that was asked for while it held. If not, asks for one. */
  confirmed(condition: string, type: 'normal' | 'hard' = 'normal'): boolean {
    const { refresh } = this.clocks;
    const hard = type === 'hard';
    const since = this.since(condition);
    if (((hard ? refresh.answeredHard : refresh.answered) ?? -Infinity) >= since) return true;
    // A new question does not wait out the pause that an older one has earned.
    if (this.before.since[condition] === undefined) refresh.tries = 0;
    this.wanted = { hard: hard || Boolean(this.wanted?.hard), urgent: true };
    return false;
  }

  /** An urgent refresh is repeated quickly at first; any other every 10 s. */
  wantRefresh(urgent: boolean): void {
    this.wanted = { hard: Boolean(this.wanted?.hard), urgent: urgent || Boolean(this.wanted?.urgent) };
  }

  /** Turns the wishes for a refresh into an action, if one is due. `shared` lets it ride on other rollouts' refreshes. */
  planRefresh(shared: boolean, reconciledBefore: string | undefined): void {
    const { wanted, app, now } = this;
    const { refresh } = this.clocks;
    if (!wanted?.urgent) refresh.tries = 0;
    if (!wanted) return;
    const isFirst = refresh.firstAskedAt === undefined;
    // Argo CD would swallow a request made while it serves another. The annotation's removal wakes the judge.
    if (!isFirst && (!app || pendingRefresh(app))) return this.planNudge();
    const pause = wanted.urgent ? backoff(refresh.tries, FIRST_PAUSE, LONGEST_PAUSE) : LONGEST_PAUSE;
    const last = refresh.open?.at ?? refresh.answered;
    const isNewWish = wanted.urgent && refresh.tries === 0;
    if (last !== undefined && !isNewWish && !this.passed(last + pause)) return;

    const { hard } = wanted;
    const maxAge = shared && !hard ? pause - TIMER_SLACK : 0;
    this.actions.push({ kind: 'refresh', hard, maxAge });
    refresh.firstAskedAt ??= now;
    refresh.open = { at: now, hard, reconciledAt: app ? app.status?.reconciledAt : reconciledBefore };
    if (wanted.urgent) refresh.tries += 1;
    this.passed(now + (wanted.urgent ? backoff(refresh.tries, FIRST_PAUSE, LONGEST_PAUSE) : LONGEST_PAUSE));
  }

  /** Argo CD overlooks a request that comes just as it writes the app, until the app changes again. */
  private planNudge(): void {
    const { refresh } = this.clocks;
    const pending = this.app && pendingRefresh(this.app);
    // A nudge makes a hard refresh a normal one, so one that is merely slow would never get to count.
    if (!pending || (pending === 'hard' && refresh.nudged)) return;
    if (!this.lasted(`pending ${pending}`, OVERLOOKED_AFTER)) return;
    refresh.nudged = true;
    this.every(LONGEST_PAUSE, { kind: 'nudge' });
  }

  /** `reconciledAt` has whole seconds, so the annotation's coming and going counts as an answer too. */
  private noticeAnswer(): void {
    const { refresh } = this.clocks;
    const { open } = refresh;
    if (!open || !this.app) return;
    if (pendingRefresh(this.app)) {
      refresh.open = { ...open, pending: true, hard: open.hard && pendingRefresh(this.app) === 'hard' };
    } else if (open.pending || (this.app.status?.reconciledAt ?? '') > (open.reconciledAt ?? '')) {
      refresh.answered = open.at;
      if (open.hard) refresh.answeredHard = open.at;
      delete refresh.open;
    }
  }
}

const pendingRefresh = ({ metadata }: Application): string | undefined => metadata.annotations?.[REFRESH_ANNOTATION];
