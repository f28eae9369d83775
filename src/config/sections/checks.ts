// The `checks` section: what may be measured before a rollout passes.
import { z } from 'zod';
import { queryTemplateMistake } from '../../checks/query-template.js';
import type { CheckEntry } from '../../checks/types.js';
import { hasOpenDomain, urlTemplateMistake } from '../../checks/url-template.js';
import { parseDuration } from '../../domain/common/duration.js';
import { durationText, refuse, secret, uniqueNames, WHEN_VALID } from '../fields.js';

const MAX_QUERY_LENGTH = 10_000;
const MAX_URL_LENGTH = 2000;
const MAX_FAILURES = 100;

function template(maxLength: number, mistakeIn: (text: string) => string | undefined): z.ZodString {
  const refuseMistake = (text: string, context: z.RefinementCtx): void => {
    const mistake = mistakeIn(text);
    if (mistake) context.addIssue(mistake);
  };
  return z.string().trim().min(1).max(maxLength).superRefine(refuseMistake, WHEN_VALID);
}

function duration(minSeconds: number): z.ZodType<number, string> {
  return durationText(minSeconds).transform((text) => parseDuration(text) ?? NaN);
}

const url = template(MAX_URL_LENGTH, urlTemplateMistake);
const token = secret.optional().describe('Sent as a bearer token.');

function refuseTokenForAnyDomain(probe: { url: string; token?: unknown }, context: z.RefinementCtx): void {
  if (!probe.token || !hasOpenDomain(probe.url)) return;
  const message = 'lets a name choose the domain that gets the token: end its host with a fixed part, such as .svc.';
  refuse(context, ['url'], message);
}

const prometheus = z
  .strictObject({
    url: url.describe('The server, without /api/v1/query.'),
    query: template(MAX_QUERY_LENGTH, queryTemplateMistake).describe(
      'PromQL that gives an instant vector or a scalar.',
    ),
    min: z.number().optional().describe('A lower value is a breach.'),
    max: z.number().optional().describe('A higher value is a breach.'),
    token,
  })
  .superRefine(refuseTokenForAnyDomain, WHEN_VALID)
  .refine(({ min, max }) => min !== undefined || max !== undefined, { ...WHEN_VALID, error: 'needs min, max or both.' })
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, {
    ...WHEN_VALID,
    path: ['min'],
    error: 'is above max, so that no value could pass.',
  });

const http = z
  .strictObject({ url: url.describe('A GET of it passes with a status of 2xx.'), token })
  .superRefine(refuseTokenForAnyDomain, WHEN_VALID);

const entry = z
  .strictObject({
    name: z
      .string()
      .regex(
        /^[A-Za-z0-9][\w.-]{0,62}$/,
        'must be 1 to 63 letters, digits, ".", "_" or "-", the first a letter or digit.',
      )
      .describe('What a stage, --check and slipway/checks call it.'),
    prometheus: prometheus.optional(),
    http: http.optional(),
    every: duration(1).prefault('15s').describe('The time from one measurement to the next.'),
    after: duration(0).prefault('0s').describe('The time from the version being healthy to the first measurement.'),
    failures: z.int().min(1).max(MAX_FAILURES).default(3).describe('So many breaches in a row fail the rollout.'),
  })
  .transform(({ prometheus, http, ...others }, context): CheckEntry => {
    if (prometheus && !http) return { ...others, probe: { kind: 'prometheus', ...prometheus } };
    if (http && !prometheus) return { ...others, probe: { kind: 'http', ...http } };
    context.addIssue('needs either prometheus or http, and not both.');
    return z.NEVER;
  });

export const checksSection = z
  .array(entry)
  .superRefine(uniqueNames('checks', 'rename one of the two'), WHEN_VALID)
  .default([])
  .describe('What a stage, a request or an app may ask to have measured before a rollout passes.');
