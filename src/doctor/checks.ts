// The doctor's try of each Prometheus. An HTTP check is not tried, since its answer is about a version.
import { queryPrometheus } from '../checks/prometheus-api.js';
import { longestWindowOf } from '../checks/promql.js';
import { fillQuery } from '../checks/query-template.js';
import { whyNoAnswer, withSession } from '../checks/session.js';
import { SAMPLE_VALUES, variablesIn } from '../checks/template.js';
import type { CheckEntry, PrometheusProbe } from '../checks/types.js';
import { fillUrl } from '../checks/url-template.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { formatDuration } from '../domain/common/duration.js';
import { createFetch } from '../net/fetch.js';
import type { Env } from '../net/proxy.js';
import { check } from './check.js';

export function checkChecks({ checks }: { checks: CheckEntry[] }, env: Env = process.env): Promise<Diagnosis[]> {
  const fetch = createFetch(env);

  /** The query is the check's own, so that a mistake in its PromQL shows. */
  async function tryPrometheus({ name, after }: CheckEntry, { url, query, token }: PrometheusProbe): Promise<string> {
    if (variablesIn(url).length > 0) return `${name} was not tried, since its url depends on the rollout`;
    const server = fillUrl(url, {});
    const promql = fillQuery(query, SAMPLE_VALUES);
    await withSession({ fetch, env, token }, (session) => queryPrometheus(session, server, promql)).catch(
      (error: unknown) =>
        Promise.reject(new Error(`${name} cannot be measured at ${server.origin}: ${whyNoAnswer(error)}`)),
    );
    const window = longestWindowOf(query);
    const hint = `, whose window reaches back to the old version: set after to ${formatDuration(window)} or more`;
    return `${server.origin} answers the query of ${name}${window > after ? hint : ''}`;
  }

  const advice = "Look at this check's url, token and query in the configuration file.";
  return Promise.all(
    checks.flatMap((entry) => {
      const { probe } = entry;
      return probe.kind === 'prometheus' ? [check('checks', () => tryPrometheus(entry, probe), advice)] : [];
    }),
  );
}
