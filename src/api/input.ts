import type { z } from 'zod';
import { type ArgoNamespaces, qualify } from '../domain/common/app-id.js';
import { UsageError } from '../domain/common/errors.js';
import { isRecord } from '../domain/common/json.js';
import { checkApp } from '../domain/common/validation.js';

const MAX_ISSUE_LENGTH = 300;

/** Other languages write an absent field as null. */
export function withoutNulls(input: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
}

/** Throws a `UsageError` that names the first fault, and says which `source` has it. */
export function parseInput<T>(source: 'body' | 'query' | 'input', schema: z.ZodType<T>, input: unknown = {}): T {
  const parsed = schema.safeParse(isRecord(input) ? withoutNulls(input) : input);
  if (parsed.success) return parsed.data;
  const { path = [], message = '' } = parsed.error.issues[0] ?? {};
  const where = path.length > 0 ? `"${path.join('.')}" in the ${source}` : `The ${source}`;
  throw new UsageError(`${where} is wrong. ${message.slice(0, MAX_ISSUE_LENGTH)}.`);
}

/** The id of the app that an optional input field names. */
export function optionalAppId(app: string | undefined, argoNamespaces: ArgoNamespaces): string | undefined {
  return app === undefined ? undefined : qualify(checkApp(app), argoNamespaces);
}
