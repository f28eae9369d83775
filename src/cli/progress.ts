import { formatDuration } from '../domain/common/duration.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { oneLine, plain } from './terminal.js';

type Stream = Pick<NodeJS.WriteStream, 'write'> & Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>>;

const CLEAR_LINE = '\r\x1b[2K';

/** Shows what a rollout is doing: one live line on a terminal, one line per change in a log. */
export class Progress {
  private readonly since = Date.now();
  private readonly live: boolean;
  private readonly ticker?: NodeJS.Timeout;
  private doing = '';
  private toldOfPullRequest = false;

  constructor(private readonly stream: Stream = process.stderr) {
    this.live = Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
    if (this.live) this.ticker = setInterval(() => this.draw(), 1000);
  }

  show({ phase, waitingFor, pullRequest }: RolloutResult): void {
    if (pullRequest && !this.toldOfPullRequest) {
      this.toldOfPullRequest = true;
      this.say(
        `Pushed ${pullRequest.branch}. Open a pull request into ${pullRequest.base}${pullRequest.url ? `: ${pullRequest.url}` : '.'}`,
      );
    }
    const doing = oneLine(waitingFor ? `${phase}: waiting for ${waitingFor}` : phase);
    if (doing === this.doing) return;
    this.doing = doing;
    this.draw();
  }

  /** A line that stays. */
  say(text: string): void {
    this.stream.write(`${this.live ? CLEAR_LINE : ''}${plain(text)}\n`);
  }

  end(): void {
    clearInterval(this.ticker);
    if (this.live) this.stream.write(CLEAR_LINE);
  }

  private draw(): void {
    const line = `[${formatDuration(Date.now() - this.since).padStart(5)}] ${this.doing}`;
    // A line that wraps could not be cleared.
    this.stream.write(this.live ? CLEAR_LINE + line.slice(0, (this.stream.columns || 80) - 1) : `${line}\n`);
  }
}
