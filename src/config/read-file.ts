import { readFileSync, statSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';

/** The most that a Kubernetes ConfigMap or Secret holds. */
const MAX_BYTES = 1024 * 1024;

/** What it throws continues a sentence about the file, and does not repeat the path. */
export function readSmallFile(path: string): Buffer {
  const stats = explainingErrors(() => statSync(path));
  if (!stats.isFile()) throw new Error('is not a regular file.');
  if (stats.size > MAX_BYTES) throw new Error(`has ${stats.size} bytes, over the limit of 1 MB.`);
  return explainingErrors(() => readFileSync(path));
}

function explainingErrors<T>(systemCall: () => T): T {
  try {
    return systemCall();
  } catch (error) {
    const { errno = 0, code } = error as NodeJS.ErrnoException;
    const [, reason = code] = getSystemErrorMap().get(errno) ?? [];
    throw new Error(`cannot be read: ${reason}.`, { cause: error });
  }
}
