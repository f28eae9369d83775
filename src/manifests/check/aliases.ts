// Tells an image that moves because a YAML alias ties its key to the edited one from one that a template moves.
import { parse } from 'yaml';
import type { FileChange } from '../../domain/common/files.js';
import { differences, type Path } from '../yaml/data.js';
import { decode } from '../yaml/encoding.js';
import { parseYaml } from '../yaml/file.js';
import { formatKey } from '../yaml/key-path.js';

const MAX_KEYS = 8;

function withKeySet(data: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  if (Array.isArray(data))
    return data.map((item: unknown, index) => (index === key ? withKeySet(item, rest, value) : item));
  const map = (data ?? {}) as Record<string, unknown>;
  return { ...map, [key]: withKeySet(map[key], rest, value) };
}

/** For a file where one edit changes several keys: each key, with the file as it would be if only that key changed. */
export function changesByKey(change: FileChange): { key: string; change: FileChange }[] {
  const [before, after] = [decode(change.before ?? Buffer.alloc(0)).text, decode(change.after).text];
  if (!/[\s[{,]\*\w/.test(before)) return [];
  try {
    const [old, edited] = [parseYaml(before), parseYaml(after)];
    const changed = differences(old.data[0], edited.data[0]);
    if (!old.hasAliases || changed.length < 2) return [];
    // `Data` has lost the types of its values.
    const typed: unknown = parse(before, { merge: true, uniqueKeys: false, logLevel: 'error', maxAliasCount: -1 });
    return changed.slice(0, MAX_KEYS).map(({ path, change: [, value] }) => ({
      key: formatKey(path),
      change: { ...change, after: Buffer.from(JSON.stringify(withKeySet(typed, path, value))) },
    }));
  } catch {
    // A template, or a file of several documents.
    return [];
  }
}
