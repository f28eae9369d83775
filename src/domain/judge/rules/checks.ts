// Holds a pass back until each check passes, and fails a version that keeps breaching one.
import { formatDuration, SECOND } from '../../common/duration.js';
import { plural } from '../../common/text.js';
import type { Evidence } from '../../rollout/result.js';
import { checksOf, type CheckView } from '../facts/checks.js';
import type { RolloutView } from '../facts/types.js';
import { applyRules, end, type Finding, pass, waitFor, withNeeds } from '../finding.js';
import { sentence } from '../messages.js';
import { type Need, repeat, wakeAt } from '../needs.js';
import type { ChecksState } from '../state.js';

/** The checks, at a moment when the verdict's conditions hold. */
interface Measuring {
  now: number;
  /** When the conditions first held. */
  since: number;
  /** Since when nothing but the checks has been missing. */
  finalSince?: number;
  checks: CheckView[];
}

const PAUSE_WHEN_EARLY = 2 * SECOND;

const CHECK_RULES = [noCheckKeepsBreaching, checksAreMeasured, everyCheckPasses];

/** `conditions` is what the other rules found before the soak and the settle time, and `finding` what they found after. */
export function applyChecks(view: RolloutView, conditions: Finding, finding: Finding): Finding {
  const { expectation, state, now } = view;
  // While the conditions do not hold, a measurement may be about anything but this version.
  if (!expectation.settings.checks?.length || conditions.kind !== 'pass') return finding;

  const since = state.checks?.since ?? now;
  const finalSince = finding.kind === 'pass' ? (state.checks?.unbroken?.finalSince ?? now) : undefined;
  const unbroken = { since: state.checks?.unbroken?.since ?? now, finalSince };
  const checks = checksOf(view, unbroken.since);
  const records = checks.map(({ name, record }) => [name, record] as const);
  const kept: ChecksState = { since, unbroken, byName: Object.fromEntries(records) };

  const found = applyRules(CHECK_RULES, { now, since, finalSince, checks });
  if (found.kind === 'end' || finding.kind === 'end') return found.kind === 'end' ? found : finding;
  const needs: Need[] = [{ kind: 'keep-checks', checks: kept }, ...found.needs];
  if (finding.kind === 'wait') return withNeeds({ ...finding, text: withTrouble(finding.text, checks) }, needs);
  if (found.kind === 'wait') return { ...found, needs: [...finding.needs, ...needs] };
  return withNeeds({ ...finding, restsOnSilence: true }, needs);
}

function noCheckKeepsBreaching({ checks }: Measuring): Finding {
  const failed = checks.filter(({ schedule, record }) => schedule && record.breaches >= schedule.failures);
  const [first] = failed;
  if (!first) return pass();
  const { breaches, values } = first.record;
  const times = breaches > 1 ? ` ${breaches} times in a row` : '';
  const message = sentence(`The check ${first.name} was breached${times}: ${values.at(-1)}`);
  const evidence = failed.flatMap(({ name, record }) => record.values.map((text) => evidenceOf(name, text)));
  return end('check-failed', message, evidence);
}

function checksAreMeasured(measuring: Measuring): Finding {
  const { now, since, checks } = measuring;
  const needs = checks.map((check) => {
    const dueAt = nextMeasurementAt(measuring, check);
    return now >= dueAt ? repeat(SECOND, { kind: 'measure', check: check.name, since }) : wakeAt(dueAt);
  });
  return pass({ needs });
}

/** No earlier pass counts: the version may have gone bad since, or the check may have lost its data. */
function everyCheckPasses(measuring: Measuring): Finding {
  const { now, since, finalSince, checks } = measuring;
  if (finalSince === undefined) return pass();
  const open = checks.filter((check) => check.record.latest?.kind !== 'pass' || awaitsFinal(measuring, check));
  const [first] = open.toSorted((one, other) => Number(isInTrouble(other)) - Number(isInTrouble(one)));
  if (!first) return pass();

  const statusOf = ({ schedule, ...check }: CheckView): string =>
    schedule && now < since + schedule.after
      ? `it begins ${formatDuration(schedule.after)} after the version is healthy`
      : describe({ schedule, ...check });
  return waitFor(`the check ${first.name} to pass (${statusOf(first)})`, {
    code: 'check-inconclusive',
    evidence: open.map((check) => evidenceOf(check.name, statusOf(check))),
    fromWorkloads: true,
    // A measurement has a time limit of its own.
    outlastsDeadline: open.some((check) => awaitsFinal(measuring, check) && now >= nextMeasurementAt(measuring, check)),
  });
}

/** A check that is being breached keeps its pace, or one bad sample could count twice. */
function awaitsFinal({ finalSince }: Measuring, { record: { latest } }: CheckView): boolean {
  return finalSince !== undefined && (!latest || (latest.at < finalSince && latest.kind !== 'breach'));
}

function nextMeasurementAt(measuring: Measuring, check: CheckView): number {
  const { schedule, record } = check;
  // The file may get the check back.
  if (!schedule) return measuring.now + SECOND;
  const firstAt = measuring.since + schedule.after;
  if (!record.latest || awaitsFinal(measuring, check)) return firstAt;
  const pause = record.latest.isEarly ? Math.min(schedule.every, PAUSE_WHEN_EARLY) : schedule.every;
  return Math.max(firstAt, record.latest.at + pause);
}

const isInTrouble = ({ schedule, record }: CheckView): boolean =>
  !schedule || (record.latest !== undefined && record.latest.kind !== 'pass');

function describe({ schedule, record: { latest, breaches } }: CheckView): string {
  if (!schedule) return 'the configuration file no longer has it';
  if (!latest || latest.kind === 'pass') return 'it is being measured';
  if (latest.kind === 'breach') return `breach ${breaches} of ${schedule.failures}: ${latest.text}`;
  return breaches > 0 ? `${latest.text}, after ${plural(breaches, 'breached measurement')}` : latest.text;
}

function withTrouble(text: string, checks: CheckView[]): string {
  const check = checks.find(isInTrouble);
  return check ? `${text}, and for the check ${check.name} to pass (${describe(check)})` : text;
}

const evidenceOf = (name: string, message: string): Evidence => ({ resource: `Check/${name}`, message });
