// What an interrupt does to a command that follows a rollout or a release.
import { constants } from 'node:os';
import { EXIT_CODES } from '../domain/rollout/result.js';
import { printToStderr } from './terminal.js';

/** An interrupt aborts `stop`. With `cancel`, the first one calls that instead, and following goes on. */
export class Interrupts {
  private received?: NodeJS.Signals;
  /** Await it before exiting: under npx a second interrupt comes right after the first, and the cancel must still be sent. */
  cancelling?: Promise<unknown>;

  constructor(
    private readonly stop: AbortController,
    private readonly progress: { printLine(text: string): void },
    private readonly cancel?: () => Promise<unknown>,
  ) {
    for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => this.onInterrupt(signal));
  }

  /** Says how to go on with `id`, which still runs, and returns the exit code. It is never 0: nothing was verified. */
  reportStopped(id: string): number {
    printToStderr(
      `Stopped following: go on with "slipway status ${id} --follow", or stop it with "slipway cancel ${id}".`,
    );
    return this.received ? 128 + constants.signals[this.received] : EXIT_CODES.aborted;
  }

  private onInterrupt(signal: NodeJS.Signals): void {
    const isFirst = this.received === undefined;
    this.received = signal;
    if (!this.cancel || !isFirst) return this.stop.abort();
    this.progress.printLine('Cancelling. Interrupt again to stop waiting for that.');
    this.cancelling = this.cancel().catch(() => this.stop.abort());
  }
}
