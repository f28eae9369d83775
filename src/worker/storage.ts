// Whether the worker can store its state. A full disk still reads, so only a write tells.
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { LEDGER_UNREACHABLE } from '../api/outage-watch.js';
import { orElse } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import type { Ledger } from '../ledger/types.js';

/** About what a small mirror and a burst of rows take. It is removed before it reaches the disk. */
const PROBE_BYTES = 1024 * 1024;
const PROBE_FILE = '.write-probe';
const PROBE_TIMEOUT_MS = 3 * SECOND;
/** Anyone may ask the probes. */
const REUSE_MS = SECOND;

/** The probes are public, so a reason names no path. */
async function whyUnwritable(directory: string): Promise<string | undefined> {
  const path = join(directory, PROBE_FILE);
  try {
    await writeFile(path, Buffer.alloc(PROBE_BYTES));
    return undefined;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // A directory is made when it is first needed.
    if (code === 'ENOENT') return undefined;
    return code === 'ENOSPC' || code === 'EDQUOT'
      ? 'data directory is full'
      : `data directory cannot be written (${code})`;
  } finally {
    await rm(path, { force: true }).catch(() => undefined);
  }
}

/** Returns a check that says why state cannot be stored, if it cannot, and never throws. `directories` may be on different disks. */
export function createStorageCheck(
  ledger: Pick<Ledger, 'ping'>,
  directories: string[],
): () => Promise<string | undefined> {
  async function whyAnyUnwritable(): Promise<{ reason?: string }> {
    for (const directory of directories) {
      const reason = await whyUnwritable(directory);
      if (reason) return { reason };
    }
    return {};
  }
  const latest = new LRUCache<'disk', { reason?: string }>({ max: 1, ttl: REUSE_MS, fetchMethod: whyAnyUnwritable });

  return async () => {
    const [disk, isLedgerUp] = await Promise.all([
      // A disk that is only slow still takes every write.
      orElse(latest.fetch('disk'), PROBE_TIMEOUT_MS, undefined),
      orElse(
        ledger.ping().then(() => true),
        PROBE_TIMEOUT_MS,
        false,
      ),
    ]);
    return disk?.reason ?? (isLedgerUp ? undefined : LEDGER_UNREACHABLE);
  };
}
