import type { Desk } from './overview.js';

export const QUESTIONS = [
  'recorded',
  'list',
  'apps',
  'locks',
  'lock',
  'unlock',
  'compositions',
] as const satisfies (keyof Desk)[];

/** The input of the `request` workflow: a method of the desk, and its argument. */
export interface Question {
  ask: keyof Desk;
  about?: unknown;
}

/** A long answer is JSON, gzipped and in base64, to stay within Temporal's limit on a payload. */
export type Answer = { value: unknown } | { gzipped: string };
