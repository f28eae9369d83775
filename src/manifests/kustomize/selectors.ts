// The patterns and label selectors by which Kustomize picks resources and images.
import { childrenOf, type Data } from '../yaml/data.js';

const MAX_LENGTH = 300;
const MAX_REPETITIONS = 3;

/** Whether the whole text fits the regular expression. One that could take long to match fits only itself. */
export function fitsPattern(pattern: string, text: string): boolean {
  if (pattern === text) return true;
  const repetitions = pattern.match(/[*+{]/g)?.length ?? 0;
  const choices = pattern.match(/[?(]/g)?.length ?? 0;
  const mayBeSlow = repetitions > MAX_REPETITIONS || choices > 2 * MAX_REPETITIONS || /\)[*+{]/.test(pattern);
  if (mayBeSlow || Math.max(pattern.length, text.length) > MAX_LENGTH) return false;
  try {
    return new RegExp(`^(?:${pattern})$`).test(text);
  } catch {
    return false;
  }
}

/** Kubernetes' syntax: `a=b`, `a!=b`, `a`, `!a`, `a in (b, c)` and `a notin (b)`, joined by commas. */
export function fitsSelector(selector: string | undefined, labels: Data | undefined): boolean {
  const values = new Map(childrenOf(labels));
  return (selector?.match(/(?:[^,(]|\([^)]*\))+/g) ?? []).every((term) => {
    const [, not, key = '', operator, operand = ''] =
      /^(!?)\s*([\w./-]+)\s*(==?|!=|in\b|notin\b)?(.*)$/s.exec(term.trim()) ?? [];
    if (!operator) return values.has(key) === !not;
    const isAmong = operand
      .replace(/[()\s]/g, '')
      .split(',')
      .some((one) => one === values.get(key));
    return isAmong === !['!=', 'notin'].includes(operator);
  });
}
