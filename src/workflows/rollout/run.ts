import type { Interruptions } from './interruptions.js';
import type { StatusReporter } from './status-reporter.js';

/** The state of one execution of the runbook, which every step is given. */
export interface Run {
  status: StatusReporter;
  interruptions: Interruptions;
}
