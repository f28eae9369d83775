// Puts a mistake in the configuration file into words. None of them repeats a value, which might be a secret.
import { diffChars } from 'diff';
import { z } from 'zod';
import type { KeyPath } from './yaml.js';

/** `message` continues a sentence that starts with the key. */
export interface Mistake {
  line: number;
  path: KeyPath;
  message: string;
}

const MAX_KEY_LENGTH = 40;

const TYPE_NAMES: Record<string, string> = {
  array: 'a list',
  boolean: 'true or false',
  int: 'a whole number',
  number: 'a number',
  object: 'a mapping of keys to values',
  record: 'a mapping of keys to values',
  string: 'text',
};

export function describeMistake(file: string, { line, path, message }: Mistake): string {
  return `${file}, line ${line}: ${formatPath(path) || 'the file'} ${message}`;
}

/** Such as `repositories[0].password`. */
function formatPath(path: KeyPath): string {
  const parts = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${firstWord(String(key))}`));
  return parts.join('').replace(/^\./, '');
}

/** Without its space, `password:value` is all one key. */
function firstWord(key: string): string {
  const word = key.slice(0, MAX_KEY_LENGTH).replace(/[^\p{L}\p{N}_$<./-].*/su, '');
  return word === key ? key : `${word}…`;
}

/** zod's error map. For unknown keys it gives one line for each, which `splitByKey` takes apart. */
export function describeIssue(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      return issue.keys.map((key) => `is an unknown key. ${hintFor(key, known)}`).join('\n');
    }
    case 'invalid_type':
      return describeWrongType(issue.expected, issue.input);
    case 'invalid_value':
      return `must be ${issue.values.map(String).join(' or ')}.`;
    case 'too_small':
      if (issue.origin === 'number') return `must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}.`;
      return issue.minimum === 1 ? 'must not be empty.' : `must have a length of at least ${issue.minimum}.`;
    case 'too_big':
      if (issue.origin === 'number') return `must be ${issue.inclusive ? 'at most' : 'below'} ${issue.maximum}.`;
      return `must have a length of at most ${issue.maximum}.`;
    default:
      return 'does not have the form that "slipway config-schema" describes.';
  }
}

/** zod reports all the unknown keys of a mapping as one issue, but each has its own line. */
export function splitByKey(issue: z.core.$ZodIssue): Omit<Mistake, 'line'>[] {
  if (issue.code !== 'unrecognized_keys') return [issue];
  const messages = issue.message.split('\n');
  return issue.keys.map((key, index) => ({ path: [...issue.path, key], message: messages[index] ?? issue.message }));
}

function describeWrongType(expected: string, value: unknown): string {
  const wanted = TYPE_NAMES[expected] ?? expected;
  if (value === undefined) return 'is missing.';
  if (value === null) return `must be ${wanted}, but has no value.`;
  const found = Array.isArray(value) ? 'array' : typeof value;
  const needsQuotes = expected === 'string' && (found === 'number' || found === 'boolean');
  return `must be ${wanted}, not ${TYPE_NAMES[found] ?? found}${needsQuotes ? ': put it in quotes' : ''}.`;
}

function hintFor(key: string, known: string[]): string {
  const [closest] = known
    .map((candidate) => ({ candidate, distance: distanceBetween(firstWord(key), candidate) }))
    .filter(({ candidate, distance }) => distance <= Math.ceil(candidate.length / 2))
    .sort((one, other) => one.distance - other.distance);
  return closest ? `Did you mean ${closest.candidate}?` : `The keys here are ${known.join(', ')}.`;
}

/** How many letters must be added or removed to turn one into the other. */
function distanceBetween(one: string, other: string): number {
  const changes = diffChars(one, other, { ignoreCase: true }).filter(({ added, removed }) => added || removed);
  return changes.reduce((sum, { count }) => sum + count, 0);
}
