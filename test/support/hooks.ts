// Loaded by .mocharc.json.
import { constants } from 'node:os';
import { stopAll } from '../../dev/rig/lifetime.js';

// Exit handlers end the servers, and a signal's default action would skip them.
for (const signal of ['SIGTERM', 'SIGHUP'] as const)
  process.once(signal, () => process.exit(128 + constants.signals[signal]));

export function mochaGlobalTeardown(this: Mocha.Runner): Promise<void> {
  return stopAll({ keepFiles: this.failures > 0 });
}
