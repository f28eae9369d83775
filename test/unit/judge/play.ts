// Runs the judge through a story in simulated time, position in for the activity and for Argo CD's refreshes.
import assert from 'node:assert/strict';
import type { AppView, PodEvent } from '../../../src/domain/common/cluster.js';
import { takeBaseline } from '../../../src/domain/judge/baseline.js';
import type { Measurement, Reading } from '../../../src/domain/judge/checks.js';
import type { Expectation, Verdict } from '../../../src/domain/judge/expectation.js';
import { judge } from '../../../src/domain/judge/judge.js';
import type { Observation, RevisionPosition } from '../../../src/domain/judge/observation.js';
import { operationKey } from '../../../src/domain/judge/operation.js';
import { INITIAL_STATE } from '../../../src/domain/judge/state.js';
import type { AppSettings } from '../../../src/domain/rollout/annotations.js';
import { LATER, oldView, OURS, REPO, START, time, V2 } from './builders.js';

type Shown = AppView | 'unavailable' | 'gone';

/** Durations are seconds. */
export interface ScriptedCheck {
  /** What a measurement finds that begins from each second on. */
  reads: [number, Reading['kind']][];
  every?: number;
  after?: number;
  failures?: number;
  /** How long a measurement takes. */
  takes?: number;
  /** Until this second, an inconclusive measurement is one that came too early. */
  earlyUntil?: number;
  /** From when to when the configuration file lacks it. */
  absent?: [number, number];
}

export interface Story {
  before?: AppView;
  /** What is seen from the start, or from each second on. */
  sees: Shown | [number, Shown][];
  /** What is seen once the judge has asked for this. */
  after?: Partial<Record<'hard refresh' | 'nudge' | 'sync' | 'terminate', AppView>>;
  expectation?: Partial<Expectation>;
  settings?: Partial<AppSettings>;
  observation?: Partial<Observation>;
  /** What git says of the revisions' images. */
  versions?: Record<string, string[]>;
  positions?: Record<string, RevisionPosition>;
  /** By pod, its events from the start or from each second on. */
  events?: Record<string, PodEvent[] | [number, PodEvent[]][]>;
  closedWindow?: string;
  imagesInResources?: string[];
  hasRollingSync?: boolean;
  /** What any refresh from this second on brings to light. */
  refreshShows?: [number, AppView];
  blockerHasEnded?: boolean;
  /** By name. The rollout asks for all of them. */
  checks?: Record<string, ScriptedCheck>;
  /** From this second on, Argo CD's controller answers no refresh. */
  controllerStops?: number;
}

export interface Ending extends Verdict {
  seconds: number;
  /** `hard refresh`, `nudge`, `sync` and `terminate`, in order. */
  did: string[];
  refreshes: number;
  waits: string[];
  /** Each that was begun, with its second. */
  measured: { check: string; second: number; kind: Reading['kind'] }[];
}

export const CHANGE = { repoURL: REPO, branch: 'main', commit: OURS, committed: true };
export const WATCHING: Partial<Expectation> = { change: undefined, startsSync: 'never' };
export const TIMEOUT = 300;
const ANSWER_TIME = 100;

export function expectationOf({ expectation, settings, checks }: Partial<Story>): Expectation {
  const flags = { managed: true, overrideFile: false, rollback: false, showLogs: false, fireAndForget: false };
  return {
    rollout: 'r1',
    app: 'argocd/web',
    images: [V2],
    change: CHANGE,
    startsSync: 'stalled',
    deadline: START + TIMEOUT * 1000,
    settings: { ...flags, grace: 60_000, maxRestarts: 3, soak: 0, checks: checks && Object.keys(checks), ...settings },
    ...expectation,
  };
}

/** The judge must leave its input as it is. */
function deepFreeze(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

function current(events, now: number): PodEvent[] {
  return Array.isArray(events[0]) ? events.findLast(([second]) => START + second * 1000 <= now)[1] : events;
}

function schedulesAt({ checks = {} }: Story, second: number): Observation['schedules'] {
  const present = Object.entries(checks).filter(
    ([, { absent }]) => !absent || second < absent[0] || second >= absent[1],
  );
  return Object.fromEntries(
    present.map(([name, { every = 15, after = 0, failures = 3 }]) => [
      name,
      { every: every * 1000, after: after * 1000, failures },
    ]),
  );
}

export function play(story: Story): Ending {
  const expectation = expectationOf(story);
  const baseline = takeBaseline(story.before ?? oldView(), START);
  const script: [number, Shown][] = Array.isArray(story.sees) ? story.sees : [[0, story.sees]];
  const record = { did: [] as string[], refreshes: 0, waits: [] as string[], measured: [] as Ending['measured'] };
  const underWay = new Map<string, { endsAt: number; measurement: Measurement }>();
  let known: Omit<Observation, 'snapshot'> = { ...story.observation };
  let state = INITIAL_STATE;
  let [now, comparisons] = [START, 0];
  let consequence: AppView | undefined;
  let head: string | undefined;

  for (let turn = 0; turn < 5000; turn++) {
    const shown = consequence ?? script.findLast(([second]) => START + second * 1000 <= now)?.[1] ?? 'unavailable';
    const seen = typeof shown === 'string' ? undefined : structuredClone(shown);
    if (seen?.app.status && comparisons > 0) seen.app.status.reconciledAt = time(comparisons);
    const unseen = shown === 'gone' ? ({ kind: 'gone' } as const) : ({ kind: 'unavailable', why: 'no route' } as const);
    const version = { images: story.versions?.[head ?? seen?.app.status?.sync?.revision ?? ''] };
    const snapshot = seen ? ({ kind: 'seen', view: seen } as const) : unseen;
    for (const [check, { endsAt, measurement }] of underWay) {
      if (now < endsAt) continue;
      known.measurements = { ...known.measurements, [check]: measurement };
      underWay.delete(check);
    }
    known.schedules = schedulesAt(story, (now - START) / 1000);
    const decision = judge(expectation, baseline, { version, ...known, snapshot }, deepFreeze(state), now);
    if (decision.kind === 'verdict') return { ...decision.verdict, ...record, seconds: (now - START) / 1000 };

    // As through a heartbeat.
    state = JSON.parse(JSON.stringify(decision.state));
    known = { ...known, fresh: false };
    if (record.waits.at(-1) !== decision.waitingFor) record.waits.push(decision.waitingFor);
    for (const action of decision.actions) {
      if (action.kind === 'refresh') record.refreshes++;
      if (action.kind === 'refresh' && now < START + (story.controllerStops ?? Infinity) * 1000) comparisons++;
      if (action.kind === 'refresh' && now >= START + story.refreshShows?.[0] * 1000)
        consequence = story.refreshShows[1];
      if (action.kind === 'read-resources') known.imagesInResources = story.imagesInResources;
      if (action.kind === 'read-application-set') known.hasRollingSync = story.hasRollingSync;
      if (action.kind === 'read-heads') head = OURS;
      if (action.kind === 'read-app') known.fresh = true;
      if (action.kind === 'read-events') {
        const items = current(story.events?.[action.of] ?? [], now);
        known.events = { ...known.events, [action.of]: { at: now, items } };
      }
      if (action.kind === 'measure' && !underWay.has(action.check)) {
        const { check } = action;
        const { reads, earlyUntil = 0, takes = ANSWER_TIME / 1000 } = story.checks[check];
        const second = (now - START) / 1000;
        const [, kind] = reads.findLast(([from]) => from <= second);
        record.measured.push({ check, second, kind });
        underWay.set(check, {
          endsAt: now + takes * 1000,
          measurement: { kind, text: `${kind} at ${second}`, at: now, ...(second < earlyUntil && { isEarly: true }) },
        });
      }
      if (action.kind === 'check-window') known.window = { at: now, closed: story.closedWindow };
      if (action.kind === 'check-blocker' && story.blockerHasEnded)
        known.abandonedOperation = operationKey(seen?.app.status?.operationState);
      if (action.kind === 'locate-revision') {
        const position = { [LATER]: 'later' as const, ...story.positions }[action.revision] ?? 'earlier';
        known.positions = { ...known.positions, [action.revision]: position };
      }
      const done = action.kind === 'refresh' && action.hard ? 'hard refresh' : action.kind;
      if (done !== 'hard refresh' && done !== 'nudge' && done !== 'sync' && done !== 'terminate') continue;
      record.did.push(done);
      consequence = story.after?.[done] ?? consequence;
    }
    const changes = script.map(([second]) => START + second * 1000).filter((at) => at > now);
    const next = Math.min(
      decision.wakeAt,
      ...changes,
      ...[...underWay.values()].map(({ endsAt }) => endsAt),
      decision.actions.length > 0 ? now + ANSWER_TIME : Infinity,
    );
    assert.ok(
      next > now && next < Infinity,
      `the judge would ${next > now ? 'never wake' : 'spin'}: ${decision.waitingFor}`,
    );
    now = next;
  }
  assert.fail(`no verdict: ${record.waits.at(-1)}`);
}

export interface Row extends Story {
  /** `deployed`, or a reason's code. */
  ends: string;
  /** The earliest second; the verdict must come within three more. Default: at once, or for `timeout` the deadline. */
  at?: number;
  says?: RegExp;
  warns?: RegExp;
  /** Default: no sync is started or terminated. */
  does?: Ending['did'];
}

export function table(rows: Record<string, Row>): void {
  for (const [title, row] of Object.entries(rows)) {
    it(title, () => {
      const { status, reason, warnings, seconds, did } = play(row);
      assert.equal(reason?.code ?? status, row.ends, reason?.message);
      const earliest = row.at ?? (row.ends === 'timeout' ? TIMEOUT : 0);
      assert.ok(seconds >= earliest && seconds <= earliest + 3, `after ${seconds} s, not ${earliest}`);
      if (row.says) assert.match(reason?.message ?? '', row.says);
      assert.match(warnings.join('\n'), row.warns ?? /^$/);
      assert.deepEqual(row.does ? did : did.filter((done) => done !== 'hard refresh'), row.does ?? []);
    });
  }
}
