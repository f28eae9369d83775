// Whatever the rig starts or writes is registered here, so that nothing outlives the run.
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

const stopFunctions = new Set<() => Promise<void>>();
let scratchRoot: string | undefined;
let stoppingAll: Promise<void> | undefined;

/** Returns `stop`, made to run at most once: when it is called, or else by `stopAll`. */
export function stoppable(stop: () => unknown): () => Promise<void> {
  let stopped: Promise<void> | undefined;
  const once = (): Promise<void> =>
    (stopped ??= (async () => {
      stopFunctions.delete(once);
      await stop();
    })());
  stopFunctions.add(once);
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

/** Stops everything, newest first. A second caller waits for the first. */
export function stopAll({ keepFiles = false } = {}): Promise<void> {
  return (stoppingAll ??= stopAndRemove(keepFiles));
}

async function stopAndRemove(keepFiles: boolean): Promise<void> {
  // A start that is under way may register more meanwhile.
  while (stopFunctions.size > 0) await [...stopFunctions].at(-1)?.();
  if (!scratchRoot) return;
  if (keepFiles) console.error(`Logs and data are kept in ${scratchRoot}`);
  else rmSync(scratchRoot, { recursive: true, force: true, maxRetries: 5 });
}

/** A signal's default action would leave the servers running. */
export function exitOnSignals(...signals: NodeJS.Signals[]): void {
  for (const signal of signals) {
    process.on(signal, () => void stopAll().finally(() => process.exit(128 + constants.signals[signal])));
  }
}

/** Runs a script to its end, or to an interrupt, and leaves nothing running. `main` says whether it succeeded. */
export async function runScript(main: () => Promise<boolean>): Promise<never> {
  exitOnSignals('SIGINT', 'SIGTERM', 'SIGHUP');
  const succeeded = await main().catch((error: unknown) => {
    console.error(error instanceof Error ? error.message : error);
    return false;
  });
  await stopAll({ keepFiles: !succeeded });
  process.exit(succeeded ? 0 : 1);
}
