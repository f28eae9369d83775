// What makes a mirror partial: it fetches commits and trees, and a file's content only when that is read.
import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { CommandFailure } from './process-group.js';

export const REMOTE_NAME = 'origin';

/**
 * Given to single commands, and never stored in the mirror.
 * If it were, any local command would fetch a missing blob by itself, with no credentials and no time limit.
 */
export function partialConfig(url: string): Record<string, string> {
  return {
    [`remote.${REMOTE_NAME}.url`]: url,
    [`remote.${REMOTE_NAME}.promisor`]: 'true',
    [`remote.${REMOTE_NAME}.partialCloneFilter`]: 'blob:none',
  };
}

/** A server that knows no filters just sends everything. This is one that forbids this filter, or fetching by id. */
export function refusesPartialFetch({ stderr }: CommandFailure): boolean {
  return /filter .*not (supported|allowed)|want [0-9a-f]{40} not valid/i.test(stderr);
}

/** Git takes a missing blob for damage unless a promisor pack refers to it, and a repack drops that mark. */
export async function markPacksAsPromisor(mirrorPath: string): Promise<void> {
  const folder = join(mirrorPath, 'objects', 'pack');
  const names = await readdir(folder);
  const marks = names.filter((name) => /^pack-.*\.pack$/.test(name)).map((name) => name.replace(/pack$/, 'promisor'));
  await Promise.all(marks.filter((mark) => !names.includes(mark)).map((mark) => writeFile(join(folder, mark), '')));
}
