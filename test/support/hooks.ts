// Loaded by .mocharc.json.
import { appendFileSync } from 'node:fs';
import { exitOnSignals, stopAll } from '../../dev/rig/lifetime.js';

// Mocha handles SIGINT itself.
exitOnSignals('SIGTERM', 'SIGHUP');

export async function mochaGlobalTeardown(this: Mocha.Runner): Promise<void> {
  await stopAll({ keepFiles: this.failures > 0 });
  const passes = this.stats?.passes ?? 0;
  // .ci/run adds up the counts of several runs, and prints the line itself.
  const countsFile = process.env.SLIPWAY_TEST_COUNTS;
  if (countsFile) appendFileSync(countsFile, `${passes} ${this.failures}\n`);
  else console.log(`${passes} passed, ${this.failures} failed`);
}
