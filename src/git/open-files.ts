import type { Files, OpenFiles } from '../domain/common/files.js';
import type { Repositories } from './types.js';

/**
 * Opens each revision once, so that one piece of work sees one state of it.
 * `pinned` may answer with the files themselves, or with the revision to read in place of the one asked for.
 * A pinned commit that the mirror lacks is fetched through that branch, so that the next push starts from its head.
 */
export function openFiles(
  repositories: Repositories,
  pinned?: (repoURL: string, revision: string) => Files | string | undefined,
): OpenFiles {
  const opened = new Map<string, Promise<Files>>();
  return async (repoURL, revision) => {
    const pin = pinned?.(repoURL, revision) ?? revision;
    if (typeof pin !== 'string') return pin;
    if (!repositories.allows(repoURL)) return undefined;
    const key = JSON.stringify([repoURL, pin]);
    const files = opened.get(key) ?? repositories.snapshot(repoURL, pin, pin === revision ? undefined : revision);
    opened.set(key, files);
    // A failure is not remembered: git may answer the next try.
    files.catch(() => opened.delete(key));
    return files;
  };
}
