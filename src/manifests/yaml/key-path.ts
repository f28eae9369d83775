import type { Path } from './data.js';

/** `[name=value]` picks the item of a list by one of its fields. */
export type Step = string | number | { field: string; equals: string };

const STEP = /(?:^|\.)((?:\\.|[^.[\]\\])+)|\[(\d{1,4})\]|\[(\w+)=([^\]]+)\]/gy;

/** Reads `a.b[0].c`, with `\.` for a dot inside a key, as Helm's `--set` does. Undefined if it is malformed. */
export function parseKey(text: string): Step[] | undefined {
  const matches = [...text.matchAll(STEP)];
  if (matches.length === 0 || matches.map(([whole]) => whole).join('') !== text) return undefined;
  return matches.map(([, key, index, field = '', equals = '']) => {
    if (key !== undefined) return key.replace(/\\(.)/g, '$1');
    return index === undefined ? { field, equals } : Number(index);
  });
}

export function formatKey(path: Path): string {
  const steps = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key.replace(/[.[\]\\,=]/g, '\\$&')}`));
  return steps.join('').replace(/^\./, '');
}
