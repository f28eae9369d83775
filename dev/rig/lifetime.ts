// Whatever the rig starts or writes is registered here, so that nothing outlives the run.
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const stoppers = new Set<() => Promise<void>>();
let scratchRoot: string | undefined;

/** Returns `stop`, made to run at most once: when it is called, or else by `stopAll`. */
export function stoppable(stop: () => unknown): () => Promise<void> {
  let stopped: Promise<void> | undefined;
  const once = (): Promise<void> =>
    (stopped ??= (async () => {
      stoppers.delete(once);
      await stop();
    })());
  stoppers.add(once);
  return once;
}

/** A new, empty folder that `stopAll` removes. */
export function scratchDir(label = 'scratch'): string {
  if (!scratchRoot) {
    scratchRoot = mkdtempSync(join(tmpdir(), 'slipway-'));
    // PostgreSQL may run as another user.
    chmodSync(scratchRoot, 0o711);
  }
  return mkdtempSync(join(scratchRoot, `${label}-`));
}

/** Stops everything, newest first. */
export async function stopAll({ keepFiles = false } = {}): Promise<void> {
  for (const stop of [...stoppers].reverse()) await stop();
  if (!scratchRoot) return;
  if (keepFiles) console.error(`Logs and data are kept in ${scratchRoot}`);
  else rmSync(scratchRoot, { recursive: true, force: true, maxRetries: 5 });
  scratchRoot = undefined;
}
