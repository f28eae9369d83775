import { dirname } from 'node:path';
import type { z } from 'zod';
import { UsageError } from '../domain/common/errors.js';
import { type Env, withParseContext } from './context.js';
import type { ConfigFile } from './file.js';
import { describeMistake, splitByKey, describeIssue } from './mistakes.js';
import { type Config, settingsSchema } from './schema.js';
import { readVariables } from './variables.js';

const MAX_REPORTED_MISTAKES = 20;

/** Throws a `UsageError` with one line for each mistake, which names its variable, or its key and line. */
export function parseSettings(env: Env, file?: ConfigFile): Config {
  const input = { ...readVariables(env), file: file?.data ?? {} };
  const context = { env, directory: dirname(file?.path ?? '.') };
  const result = withParseContext(context, () => settingsSchema.safeParse(input, { error: describeIssue }));
  if (result.success) return result.data;
  throw new UsageError(describeIssues(result.error.issues, file));
}

function describeIssues(issues: z.core.$ZodIssue[], file?: ConfigFile): string {
  const mistakes = issues.flatMap(splitByKey);
  const lines = mistakes.slice(0, MAX_REPORTED_MISTAKES).map(({ path: [source, ...path], message }) => {
    if (!file || source !== 'file') return message;
    return describeMistake(file.path, { line: file.lineOf(path), path, message });
  });
  if (mistakes.length > lines.length) lines.push(`There are ${mistakes.length - lines.length} more.`);
  return lines.join('\n');
}
