import { formatDuration } from '../domain/common/duration.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { oneLine, printable } from './terminal.js';

type Stream = Pick<NodeJS.WriteStream, 'write'> & Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>>;

const CLEAR_LINE = '\r\x1b[2K';

/** Shows what a rollout is doing: one live line on a terminal, one line per change in a log. */
export class Progress {
  private readonly startedAt = Date.now();
  private readonly isTerminal: boolean;
  private readonly ticker?: NodeJS.Timeout;
  private currentLine = '';
  private hasShownPullRequest = false;

  constructor(private readonly stream: Stream = process.stderr) {
    this.isTerminal = Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
    if (this.isTerminal) this.ticker = setInterval(() => this.draw(), 1000);
  }

  show({ phase, waitingFor, pullRequest }: RolloutResult): void {
    if (pullRequest && !this.hasShownPullRequest) {
      this.hasShownPullRequest = true;
      this.printLine(
        `Pushed ${pullRequest.branch}. Open a pull request into ${pullRequest.base}${pullRequest.url ? `: ${pullRequest.url}` : '.'}`,
      );
    }
    const line = oneLine(waitingFor ? `${phase}: waiting for ${waitingFor}` : phase);
    if (line === this.currentLine) return;
    this.currentLine = line;
    this.draw();
  }

  /** Unlike the live line, this one stays. */
  printLine(text: string): void {
    this.stream.write(`${this.isTerminal ? CLEAR_LINE : ''}${printable(text)}\n`);
  }

  end(): void {
    clearInterval(this.ticker);
    if (this.isTerminal) this.stream.write(CLEAR_LINE);
  }

  private draw(): void {
    const line = `[${formatDuration(Date.now() - this.startedAt).padStart(5)}] ${this.currentLine}`;
    // A line that wraps could not be cleared.
    this.stream.write(this.isTerminal ? CLEAR_LINE + line.slice(0, (this.stream.columns || 80) - 1) : `${line}\n`);
  }
}
