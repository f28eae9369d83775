// What differs between two trees, for those who have read some of the first.
import type { GitTree } from '../../domain/common/files.js';
import { joinPath } from '../repo.js';

const DIRECTORY_MODE = '40000';

/** A mode that starts otherwise is that of a directory, a symlink or a submodule. */
const isFileOrAbsent = (entry?: { mode: string }): boolean => entry?.mode.startsWith('100') ?? true;

/**
 * The real paths at which `read` or `list` answers differently: each changed file, and the folder of each added or removed one.
 * Undefined if anything but plain files differs, since a path may then lead somewhere else.
 */
export async function changedPaths(before: GitTree, after: GitTree): Promise<Set<string> | undefined> {
  const changed = new Set<string>();
  let hasLayoutChanged = false;

  async function compare(folder: string, oldId: string, newId: string): Promise<void> {
    const [oldEntries, newEntries] = await Promise.all([before.entriesOf(oldId), after.entriesOf(newId)]);
    const unmatched = new Map(oldEntries.map((entry) => [entry.name, entry]));
    const subfolders: Parameters<typeof compare>[] = [];
    for (const entry of newEntries) {
      const old = unmatched.get(entry.name);
      unmatched.delete(entry.name);
      if (old?.id === entry.id && old.mode === entry.mode) continue;
      const path = joinPath(folder, entry.name);
      if (old?.mode === DIRECTORY_MODE && entry.mode === DIRECTORY_MODE) {
        subfolders.push([path, old.id, entry.id]);
        continue;
      }
      hasLayoutChanged ||= !isFileOrAbsent(old) || !isFileOrAbsent(entry);
      changed.add(path);
      if (!old) changed.add(folder);
    }
    for (const removed of unmatched.values()) {
      hasLayoutChanged ||= !isFileOrAbsent(removed);
      changed.add(joinPath(folder, removed.name)).add(folder);
    }
    if (!hasLayoutChanged) await Promise.all(subfolders.map((subfolder) => compare(...subfolder)));
  }

  await compare('', before.id, after.id);
  return hasLayoutChanged ? undefined : changed;
}
