// What a query's answer says about a version.
import { MINUTE, SECOND } from '../domain/common/duration.js';
import { shortList, truncate } from '../domain/common/text.js';
import type { Reading } from '../domain/judge/checks.js';
import { queryPrometheus, type Sample } from './prometheus-api.js';
import { instantSelectorsOf } from './promql.js';
import { NoAnswer, type Session, whyNoAnswer } from './session.js';
import type { Bounds } from './types.js';

/** By default, Prometheus answers with a series' latest sample for this long. */
const DEFAULT_LOOKBACK = 5 * MINUTE;
const MAX_LABELS_LENGTH = 150;

interface PrometheusQuery {
  url: URL;
  query: string;
  bounds: Bounds;
  /** When the version's time began, in epoch milliseconds. */
  since: number;
}

export async function measurePrometheus(
  session: Session,
  { url, query, bounds, since }: PrometheusQuery,
): Promise<Reading> {
  const ask = (promql: string): Promise<Sample[]> => queryPrometheus(session, url, promql);
  // This comes first, since samples only get newer.
  const isStale = await readsOlderSamples(ask, query, since).catch(async (error: unknown) => {
    // A mistake in the query is best told of the query itself.
    await ask(query);
    throw new NoAnswer(`the age of its samples is unknown: ${whyNoAnswer(error)}`);
  });
  if (isStale)
    return { kind: 'inconclusive', text: 'its samples are from before the version was healthy', isEarly: true };
  return readingOf(await ask(query), bounds);
}

/** It compares ages and not times, so that the two clocks need not agree. */
async function readsOlderSamples(
  ask: (promql: string) => Promise<Sample[]>,
  query: string,
  since: number,
): Promise<boolean> {
  const elapsed = Math.max(0, Date.now() - since);
  const selectors = instantSelectorsOf(query);
  if (elapsed >= DEFAULT_LOOKBACK || selectors.length === 0) return false;
  const seconds = elapsed / SECOND;
  // No result has labels, so `or` gives the first age that is too high.
  const ages = await ask(selectors.map((selector) => `time() - min(timestamp(${selector})) > ${seconds}`).join(' or '));
  return ages.some(({ value }) => value > seconds);
}

/** One series out of bounds is a breach, whatever the others are. A pass takes a number from every one. */
function readingOf(samples: Sample[], { min = -Infinity, max = Infinity }: Bounds): Reading {
  if (samples.length === 0) return { kind: 'inconclusive', text: 'no data' };
  const breaches = samples.flatMap((sample) => {
    if (sample.value > max) return `${describe(sample)} is above ${max}`;
    return sample.value < min ? `${describe(sample)} is below ${min}` : [];
  });
  if (breaches.length > 0) return { kind: 'breach', text: shortList(breaches) };
  const notNumbers = samples.filter(({ value }) => Number.isNaN(value));
  if (notNumbers.length > 0) return { kind: 'inconclusive', text: shortList(notNumbers.map(describe)) };
  return { kind: 'pass', text: shortList(samples.map(describe)) };
}

/** Such as `0.4 for {app="shop"}`. */
function describe({ labels: { __name__: name = '', ...labels }, value }: Sample): string {
  const number = Math.abs(value) === Infinity ? `${value > 0 ? '+' : '-'}Inf` : String(value);
  const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
  const series = pairs.length > 0 ? `${name}{${pairs.join(',')}}` : name;
  const line = series.replace(/\p{Cc}/gu, ' ');
  const shown = truncate(line, MAX_LABELS_LENGTH);
  return shown ? `${number} for ${shown}` : number;
}
