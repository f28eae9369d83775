// What the sections of the configuration file share: secrets, files, durations, and the way to compare fields.
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { z } from 'zod';
import { DAY, parseDuration, SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Secret, SecretFile } from '../domain/common/secret.js';
import { parseContext } from './context.js';
import { readSmallFile } from './read-file.js';

const SECRET_FORMS = 'must be {file: PATH} or {env: NAME}. A secret is never written in this file.';

/** Anything else in the place of a name or path may be the secret itself, which no message repeats. */
const USUAL_VARIABLE_NAME = /^[A-Z_][A-Z0-9_]{0,63}$/;
const USUAL_PATH = /^(\.{0,2}\/.{1,300}|[a-z._/-]{1,40})$/;

const inFile = z.strictObject({ file: z.string().min(1).describe('Relative to this file, unless it is absolute.') });
const inVariable = z.strictObject({ env: z.string().min(1).describe("A variable of the worker's environment.") });

const MAX_DAYS = 30;

/** The keys and indexes that lead from a value to one within it. */
export type Path = (string | number)[];

export function refuse(context: z.RefinementCtx, path: Path, message: string): void {
  context.addIssue({ code: 'custom', path, message });
}

export function durationText(minSeconds: number): z.ZodString {
  const message = `must be a duration such as 15s, 1h30m or 7d, from ${minSeconds}s to ${MAX_DAYS}d.`;
  return z.string({ error: message }).refine((text) => {
    const milliseconds = parseDuration(text) ?? NaN;
    return milliseconds >= minSeconds * SECOND && milliseconds <= MAX_DAYS * DAY;
  }, message);
}

function resolvePath(path: string): string {
  return resolve(parseContext().directory, path);
}

/** Records a mistake unless the file can be read now. */
function checkedFile(file: string, context: z.RefinementCtx): SecretFile {
  const path = resolvePath(file);
  try {
    if (readSmallFile(path).toString().trim() === '') throw new Error('is empty.');
  } catch (error) {
    context.addIssue(`names ${USUAL_PATH.test(file) ? path : 'a file'}, which ${messageOf(error)}`);
  }
  return { kind: 'path', path };
}

/** Records a mistake unless the variable is set. */
function checkedVariable(name: string, context: z.RefinementCtx): SecretFile {
  const { env } = parseContext();
  const valueNow = (): string => (Object.hasOwn(env, name) && env[name]?.trim()) || '';
  if (!valueNow())
    context.addIssue(`names ${USUAL_VARIABLE_NAME.test(name) ? name : 'a variable'}, which is not set or is empty.`);
  return { kind: 'text', read: () => Promise.resolve(valueNow()) };
}

function checkedReference(reference: { file: string } | { env: string }, context: z.RefinementCtx): SecretFile {
  return 'file' in reference ? checkedFile(reference.file, context) : checkedVariable(reference.env, context);
}

export function secretInFile(path: string): Secret {
  return async () => (await readFile(path, 'utf8')).trim();
}

/** `{file: PATH}` or `{env: NAME}`, for a program that takes the secret as a file. */
export const secretFile = z.union([inFile, inVariable], { error: SECRET_FORMS }).transform(checkedReference);

/** `{file: PATH}` or `{env: NAME}`, as a function that reads the secret. */
export const secret = secretFile.transform((file): Secret =>
  file.kind === 'path' ? secretInFile(file.path) : file.read,
);

/** A file whose content is no secret, so that a bare path will also do. */
export const publicFile = z
  .union([z.string().min(1), inFile, inVariable], { error: 'must be a path, {file: PATH} or {env: NAME}.' })
  .transform((value, context) => checkedReference(typeof value === 'string' ? { file: value } : value, context));

/** For a `superRefine` that compares fields. Without it, zod also runs the check on values that it could not parse. */
export const WHEN_VALID = { when: ({ issues }: z.core.ParsePayload): boolean => issues.length === 0 };

/** Calls `onRepeat` with the index of each key that an earlier one equals, and the index of that one. */
export function forEachRepeat(keys: string[], onRepeat: (index: number, first: number) => void): void {
  for (const [index, key] of keys.entries()) if (keys.indexOf(key) < index) onRepeat(index, keys.indexOf(key));
}

/** A refinement of the list `section`. `advice` says what to do about two entries of one name. */
export function uniqueNames(
  section: string,
  advice: string,
): (entries: { name: string }[], context: z.RefinementCtx) => void {
  return (entries, context) => {
    const names = entries.map(({ name }) => name);
    forEachRepeat(names, (index, first) => {
      const message = `is the same as that of ${section}[${first}]: ${advice}.`;
      refuse(context, [index, 'name'], message);
    });
  };
}
