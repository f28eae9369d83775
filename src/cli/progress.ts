import { formatDuration } from '../domain/common/duration.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { awaitedPullRequest, describePhase, isOpenedBySlipway, pullRequestLink } from '../domain/rollout/review.js';
import { oneLine, printable } from './terminal.js';

type Stream = Pick<NodeJS.WriteStream, 'write'> & Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>>;

const CLEAR_LINE = '\r\x1b[2K';

/** The line with the link that a person must act on, if there is one. */
function announcementOf(result: RolloutResult): string | undefined {
  const { kind, pullRequest, rollbackPullRequest } = result;
  const awaited = awaitedPullRequest(result);
  const link = pullRequestLink(awaited ?? pullRequest);
  const ending = link ? `: ${link}` : '.';
  if (isOpenedBySlipway(awaited))
    return `${rollbackPullRequest ? "The rollback's pull" : 'Pull'} request #${awaited.number} is waiting for review${ending}`;
  if (!pullRequest || kind !== 'branch') return undefined;
  return `Pushed ${pullRequest.branch}. Open a pull request into ${pullRequest.base}${ending}`;
}

function describeProgress(result: RolloutResult): string {
  const { phase, waitingFor } = result;
  // `waitingFor` knows better: a pull request may also wait for a lock, or for its forge.
  return waitingFor ? `${phase}: waiting for ${waitingFor}` : describePhase(result);
}

/** Shows what a rollout is doing: one live line on a terminal, one line per change in a log. */
export class Progress {
  private readonly startedAt = Date.now();
  private readonly isTerminal: boolean;
  private readonly ticker?: NodeJS.Timeout;
  private currentLine = '';
  private readonly announced = new Set<string>();

  constructor(private readonly stream: Stream = process.stderr) {
    this.isTerminal = Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
    if (this.isTerminal) this.ticker = setInterval(() => this.draw(), 1000);
  }

  show(result: RolloutResult): void {
    const announcement = announcementOf(result);
    if (announcement && !this.announced.has(announcement)) {
      this.announced.add(announcement);
      this.printLine(announcement);
    }
    const line = oneLine(describeProgress(result));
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
