import type { Decisions } from './decisions.js';
import type { ReleaseInterruptions } from './interruptions.js';
import type { ReleaseReporter } from './reporter.js';

/** The state of one release, which every step is given. */
export interface ReleaseRun {
  status: ReleaseReporter;
  interruptions: ReleaseInterruptions;
  decisions: Decisions;
}
