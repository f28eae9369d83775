// Loaded by .mocharc.json.
import { exitOnSignals, stopAll } from '../../dev/rig/lifetime.js';

// Mocha handles SIGINT itself.
exitOnSignals('SIGTERM', 'SIGHUP');

export async function mochaGlobalTeardown(this: Mocha.Runner): Promise<void> {
  await stopAll({ keepFiles: this.failures > 0 });
  console.log(`${this.stats?.passes ?? 0} passed, ${this.failures} failed`);
}
