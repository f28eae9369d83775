// The configuration file's checks, by name. A rollout knows only those names, so no address or token enters its history.
import { bareName } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import { formatDuration } from '../domain/common/duration.js';
import { quoted, Refusal } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { CheckSchedule, Reading, StageNames } from '../domain/judge/checks.js';
import type { RolloutOptions } from '../domain/rollout/admission.js';
import { createFetch } from '../net/fetch.js';
import type { Env } from '../net/proxy.js';
import { measureHttp } from './http.js';
import { measurePrometheus } from './prometheus.js';
import { fillQuery } from './query-template.js';
import { type Session, whyNoAnswer, withSession } from './session.js';
import { SubstitutionError, type Values } from './template.js';
import type { CheckEntry } from './types.js';
import { fillUrl } from './url-template.js';

/** Whose version is measured. */
export interface Subject {
  /** The qualified id. */
  app: string;
  application: Application;
  release?: Partial<StageNames>;
}

export interface Checks {
  /** Throws a `Refusal` for a check that does not exist, or that this rollout could never pass. */
  demandMeasurable(options: Pick<RolloutOptions, 'settings' | 'timeout'>, subject: Subject): void;
  /** Undefined for a check that the file no longer has. */
  scheduleOf(name: string): CheckSchedule | undefined;
  /** Never throws. `since` is when the version's time began, in epoch milliseconds. */
  measure(name: string, subject: Subject, since: number, signal: AbortSignal): Promise<Reading>;
}

interface Options {
  /** The pipeline stage that has this app. */
  stageOf?: (app: string) => { service?: string; stage: { name: string } } | undefined;
  /** For the proxies. */
  env?: Env;
}

type Measure = (session: Session, since: number) => Promise<Reading>;

/** Throws a `SubstitutionError`. */
function prepare({ probe }: CheckEntry, values: Values): Measure {
  const url = fillUrl(probe.url, values);
  if (probe.kind === 'http') return (session) => measureHttp(session, url);
  const query = fillQuery(probe.query, values);
  return (session, since) => measurePrometheus(session, { url, query, bounds: probe, since });
}

export function createChecks(
  entries: () => CheckEntry[],
  log: Log,
  { stageOf, env = process.env }: Options = {},
): Checks {
  const fetch = createFetch(env);
  const find = (name: string): CheckEntry | undefined => entries().find((entry) => entry.name === name);

  function demandEntry(name: string): CheckEntry {
    const entry = find(name);
    if (entry) return entry;
    const names = entries().map((known) => known.name);
    const advice = names.length > 0 ? `use one of ${names.join(', ')}, or add it` : 'add it';
    throw new Refusal('invalid-request', `There is no check ${quoted(name)}: ${advice} to the configuration file.`);
  }

  function valuesOf({ app, application, release }: Subject): Values {
    const found = stageOf?.(app);
    const [service, stage] = [release?.service ?? found?.service, release?.stage ?? found?.stage.name];
    const namespace = application.spec.destination?.namespace;
    return { service, stage, app: bareName(app), namespace };
  }

  return {
    demandMeasurable({ settings, timeout }, subject) {
      for (const entry of (settings.checks ?? []).map(demandEntry)) {
        const refusal = (why: string): Refusal =>
          new Refusal('invalid-request', `The check ${entry.name} cannot be measured for ${subject.app}: it ${why}.`);
        const available = timeout + settings.soak;
        if (entry.after >= available) {
          const times = `${formatDuration(entry.after)}, and timeout and soak are only ${formatDuration(available)}`;
          throw refusal(`begins after ${times}: raise one of them`);
        }
        try {
          prepare(entry, valuesOf(subject));
        } catch (error) {
          throw error instanceof SubstitutionError ? refusal(error.message) : error;
        }
      }
    },

    scheduleOf(name) {
      const entry = find(name);
      return entry && { every: entry.every, after: entry.after, failures: entry.failures };
    },

    async measure(name, subject, since, signal) {
      const entry = find(name);
      if (!entry) return { kind: 'inconclusive', text: 'the configuration file no longer has it' };
      try {
        const measure = prepare(entry, valuesOf(subject));
        const connection = { fetch, env, token: entry.probe.token, signal };
        const reading = await withSession(connection, (session) => measure(session, since));
        log.debug({ check: name, app: subject.app, ...reading }, 'measured a check');
        return reading;
      } catch (error) {
        const text = error instanceof SubstitutionError ? `it ${error.message}` : whyNoAnswer(error);
        log.debug({ check: name, app: subject.app, error: text }, 'could not measure a check');
        return { kind: 'inconclusive', text };
      }
    },
  };
}
