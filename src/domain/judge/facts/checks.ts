// Each of the rollout's checks, with what its latest measurement adds.
import type { CheckSchedule, Measurement } from '../checks.js';
import type { CheckRecord } from '../state.js';
import type { JudgeInput } from './types.js';

/** It bounds the state, which travels in heartbeats. */
const MAX_VALUES = 5;
const UNMEASURED: CheckRecord = { breaches: 0, values: [] };

export interface CheckView {
  name: string;
  /** Undefined while the configuration file lacks the check. */
  schedule?: CheckSchedule;
  record: CheckRecord;
}

/** A check may have a name such as `constructor`. */
function entryOf<T>(byName: Record<string, T> | undefined, name: string): T | undefined {
  return byName && Object.hasOwn(byName, name) ? byName[name] : undefined;
}

/** A measurement counts if the conditions have held ever since it began, which they have from `unbrokenSince`. */
export function checksOf({ expectation, observation, state }: JudgeInput, unbrokenSince: number): CheckView[] {
  return (expectation.settings.checks ?? []).map((name) => {
    const schedule = entryOf(observation.schedules, name);
    if (!schedule) return { name, record: UNMEASURED };
    const record = entryOf(state.checks?.byName, name) ?? UNMEASURED;
    const measured = entryOf(observation.measurements, name);
    const counts = measured && measured.at >= unbrokenSince && measured.at > (record.latest?.at ?? -Infinity);
    return { name, schedule, record: counts ? recordAfter(record, measured) : record };
  });
}

/** An inconclusive measurement neither adds to a run of breaches nor ends it. */
function recordAfter(record: CheckRecord, latest: Measurement): CheckRecord {
  switch (latest.kind) {
    case 'pass':
      return { ...UNMEASURED, latest };
    case 'breach':
      return { latest, breaches: record.breaches + 1, values: [...record.values, latest.text].slice(-MAX_VALUES) };
    case 'inconclusive':
      return { ...record, latest };
  }
}
