import { notice } from '../components.js';
import type { Content } from '../html.js';
import type { Reading } from '../read.js';

/** Nothing for what was not asked for, and the cause for what could not be read. */
export function contentOf<T>(reading: Reading<T> | undefined, show: (value: T) => Content): Content {
  if (!reading) return undefined;
  return reading.kind === 'loaded' ? show(reading.value) : notice('warn', reading.error);
}
