import { within } from '../async.js';

/** What `work` gives, or `fallback` if it fails or takes longer than `patience` milliseconds. */
export function orElse<T>(work: Promise<T>, patience: number, fallback: T): Promise<T> {
  return within(patience, work).catch(() => fallback);
}
