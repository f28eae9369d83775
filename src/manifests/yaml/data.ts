import { isDeepStrictEqual } from 'node:util';

/** The content of a YAML file. Numbers and booleans are held as the text that a template would print. */
export type Data = string | null | Data[] | Map<string, Data>;
export type Path = readonly (string | number)[];
/** A value to write. */
export type Json = string | boolean | Json[] | { [key: string]: Json };

export function at(data: Data | undefined, path: Path): Data | undefined {
  let found = data;
  for (const key of path) {
    if (found instanceof Map) found = found.get(String(key));
    else found = Array.isArray(found) && typeof key === 'number' ? found[key] : undefined;
  }
  return found;
}

/** Undefined unless there is a scalar with something in it. */
export function textAt(data: Data | undefined, ...path: Path): string | undefined {
  const found = at(data, path);
  return (typeof found === 'string' && found.trim()) || undefined;
}

export function listAt(data: Data | undefined, ...path: Path): Data[] {
  const found = at(data, path);
  return Array.isArray(found) ? found : [];
}

export function textsAt(data: Data | undefined, ...path: Path): string[] {
  return listAt(data, ...path).flatMap((item) => textAt(item) ?? []);
}

export function childrenOf(data: Data | undefined): [string | number, Data][] {
  return data instanceof Map || Array.isArray(data) ? [...data.entries()] : [];
}

export function fromJson(value: unknown): Data {
  if (value === null || value === undefined) return null;
  if (Array.isArray(value)) return value.map(fromJson);
  if (typeof value !== 'object') return String(value);
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return new Map(entries.map(([key, item]) => [key, fromJson(item)]));
}

/** Maps merge; anything else, a list too, replaces what was there. */
export function merge(weaker: Data | undefined, stronger: Data): Data {
  if (!(weaker instanceof Map && stronger instanceof Map)) return stronger;
  const merged = new Map(weaker);
  for (const [key, value] of stronger) merged.set(key, merge(weaker.get(key), value));
  return merged;
}

/** A copy with `value` at `path`, or without that key if `value` is undefined. */
export function withValue(data: Data | undefined, [key, ...rest]: Path, value: Data | undefined): Data {
  if (key === undefined) return value ?? null;
  const child = withValue(at(data, [key]), rest, value);
  if (typeof key === 'number' && !(data instanceof Map)) {
    const list = listAt(data);
    return Array.from({ length: Math.max(list.length, key + 1) }, (_, i) => (i === key ? child : (list[i] ?? null)));
  }
  const map = new Map(data instanceof Map ? data : []).set(String(key), child);
  if (value === undefined && rest.length === 0) map.delete(String(key));
  return map;
}

export interface Difference {
  path: Path;
  change: [before: Data | undefined, after: Data | undefined];
}

export function differences(before: Data | undefined, after: Data | undefined, path: Path = []): Difference[] {
  if (before === after) return [];
  const alike = (before instanceof Map && after instanceof Map) || (Array.isArray(before) && Array.isArray(after));
  if (!alike) return isDeepStrictEqual(before, after) ? [] : [{ path, change: [before, after] }];
  const keys = new Set<string | number>([...before.keys(), ...after.keys()]);
  return [...keys].flatMap((key) => differences(at(before, [key]), at(after, [key]), [...path, key]));
}
