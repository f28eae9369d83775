// An instant query, by Prometheus's HTTP API.
import type { Response } from 'undici';
import { z } from 'zod';
import { formatDuration } from '../domain/common/duration.js';
import { parseJson } from '../domain/common/json.js';
import { readBody } from '../net/fetch.js';
import { MEASUREMENT_TIMEOUT_MS, NoAnswer, type Session } from './session.js';

const MAX_ANSWER_MEGABYTES = 4;
/** Before they had a field of their own, hints such as "might not be a counter" came among the warnings. */
const HINT = 'PromQL info:';

/** A scalar has no labels. */
export interface Sample {
  labels: Record<string, string>;
  value: number;
}

const point = z.tuple([z.number(), z.string()]);

const answerSchema = z.discriminatedUnion('status', [
  z.object({ status: z.literal('error'), error: z.string().default('') }),
  z.object({
    status: z.literal('success'),
    warnings: z.array(z.string()).nullish(),
    /** VictoriaMetrics' way to say that a storage node did not answer. */
    isPartial: z.boolean().optional(),
    data: z.discriminatedUnion('resultType', [
      z.object({ resultType: z.literal('scalar'), result: point }),
      z.object({
        resultType: z.literal('vector'),
        // A native histogram has no `value`.
        result: z.array(z.object({ metric: z.record(z.string(), z.string()), value: point.optional() })),
      }),
      z.object({ resultType: z.enum(['matrix', 'string']) }),
    ]),
  }),
]);

/** Throws a `NoAnswer` unless the answer is whole, and consists of numbers. */
export async function queryPrometheus(session: Session, server: URL, query: string): Promise<Sample[]> {
  const url = new URL(server);
  url.pathname = `${server.pathname.replace(/\/+$/, '')}/api/v1/query`;
  url.searchParams.set('query', query);
  url.searchParams.set('timeout', formatDuration(MEASUREMENT_TIMEOUT_MS));

  const response = await session.get(url);
  const answer = answerSchema.safeParse(await readJson(response)).data;
  if (answer?.status === 'error')
    throw new NoAnswer(`Prometheus answered ${response.status}: ${session.quote(answer.error, server)}`);
  if (!response.ok) throw new NoAnswer(`Prometheus answered ${response.status}`);
  if (!answer) throw new NoAnswer("the answer is not that of Prometheus's API: check the url");

  const warning = answer.warnings?.find((text) => !text.startsWith(HINT));
  if (warning !== undefined) throw new NoAnswer(`the answer may be partial: ${session.quote(warning, server)}`);
  if (answer.isPartial) throw new NoAnswer('the answer is partial');

  const { data } = answer;
  if (data.resultType !== 'scalar' && data.resultType !== 'vector')
    throw new NoAnswer(`the query gives a ${data.resultType}, and not an instant vector or a scalar`);
  const series = data.resultType === 'scalar' ? [{ metric: {}, value: data.result }] : data.result;
  return series.map(({ metric, value }) => {
    if (!value) throw new NoAnswer('the query gives a histogram: take a number from it, as histogram_quantile does');
    return { labels: metric, value: parseValue(value[1]) };
  });
}

/** Prometheus writes `+Inf` and `-Inf`. */
const parseValue = (text: string): number => Number.parseFloat(text.replace(/Inf$/, 'Infinity'));

/** Undefined if it is not JSON. */
async function readJson(response: Response): Promise<unknown> {
  const tooLarge = (): Error => new NoAnswer(`the answer is over ${MAX_ANSWER_MEGABYTES} MB: aggregate the query`);
  return parseJson((await readBody(response, MAX_ANSWER_MEGABYTES, tooLarge)).toString());
}
