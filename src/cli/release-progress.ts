import { formatDuration, SECOND } from '../domain/common/duration.js';
import type { ReleaseResult, StageResult } from '../domain/release/result.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { awaitedPullRequest, pullRequestLink } from '../domain/rollout/review.js';
import { approveCommand, stageLine } from './release-report.js';
import { oneLine, printable } from './terminal.js';

type Stream = Pick<NodeJS.WriteStream, 'write'> & Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'rows'>>;

/** `key` says what the line is about, so that a log can tell whether it has changed. */
interface Line {
  key: string;
  text: string;
  isPending?: boolean;
}

const CLEAR_TO_END = '\x1b[J';
const cursorUp = (lines: number): string => (lines > 0 ? `\x1b[${lines}A` : '');

function rolloutLine({ app, kind, status, phase, waitingFor, reason }: RolloutResult): string {
  const name = kind === 'restore' ? `rollback of ${app}` : app;
  if (status !== 'running')
    return reason ? `${name}: ${status} (${reason.code}): ${reason.message}` : `${name}: ${status}`;
  return waitingFor ? `${name}: ${phase}: waiting for ${waitingFor}` : `${name}: ${phase}`;
}

/** The ids of the rollouts and rollbacks of a stage that is running. */
export function activeRollouts({ status, rollouts, rollbacks = [] }: StageResult): string[] {
  return status === 'running' ? [...rollouts, ...rollbacks] : [];
}

/** Shows a release as its stages: a live block on a terminal, one line per change in a log. */
export class ReleaseProgress {
  private readonly startedAt = Date.now();
  private readonly isTerminal: boolean;
  private readonly ticker?: NodeJS.Timeout;
  private readonly rollouts = new Map<string, RolloutResult>();
  private readonly announced = new Set<string>();
  private release?: ReleaseResult;
  private logged = new Map<string, string>();
  private drawnLines = 0;

  constructor(private readonly stream: Stream = process.stderr) {
    this.isTerminal = Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
    if (this.isTerminal) this.ticker = setInterval(() => this.draw(), SECOND);
  }

  show(release: ReleaseResult): void {
    this.release = release;
    this.draw();
    const command = approveCommand(release);
    if (command) this.announce(`To approve it: ${command}`);
  }

  showRollout(rollout: RolloutResult): void {
    this.rollouts.set(rollout.id, rollout);
    this.draw();
    const link = pullRequestLink(awaitedPullRequest(rollout));
    if (link) this.announce(`The pull request for ${rollout.app}: ${link}`);
  }

  /** Unlike the live block, this line stays, and is never cut. */
  printLine(text: string): void {
    this.erase();
    this.stream.write(`${printable(text)}\n`);
    this.draw();
  }

  end(): void {
    clearInterval(this.ticker);
    this.erase();
    this.release = undefined;
  }

  private announce(text: string): void {
    if (this.announced.has(text)) return;
    this.announced.add(text);
    this.printLine(text);
  }

  private linesOf(release: ReleaseResult): Line[] {
    const stages = release.stages.flatMap((stage) => [
      { key: `stage ${stage.name}`, text: stageLine(release, stage), isPending: stage.status === 'pending' },
      ...activeRollouts(stage).flatMap((id) => {
        const rollout = this.rollouts.get(id);
        return rollout ? { key: `rollout ${id}`, text: `  ${oneLine(rolloutLine(rollout))}` } : [];
      }),
    ]);
    const beforeStages = release.version === 0 ? 'queued' : 'checking the apps of each stage';
    return [
      ...(stages.length > 0 ? stages : [{ key: 'release', text: beforeStages }]),
      ...release.warnings.map((warning) => ({ key: warning, text: `warning: ${oneLine(warning)}` })),
    ];
  }

  private draw(): void {
    if (!this.release) return;
    const elapsed = `[${formatDuration(Date.now() - this.startedAt).padStart(5)}]`;
    const lines = this.linesOf(this.release);
    if (this.isTerminal) this.drawBlock(`${elapsed} ${this.release.service}`, lines);
    else this.logChanges(elapsed, lines);
  }

  private drawBlock(heading: string, lines: Line[]): void {
    // A line that wraps, or has scrolled off the screen, could not be erased.
    const [width, height] = [(this.stream.columns || 80) - 1, (this.stream.rows || 24) - 1];
    const fitting = lines.length < height ? lines : lines.filter(({ isPending }) => !isPending);
    const block = [heading, ...fitting.map(({ text }) => `  ${text}`)].slice(-height);
    this.erase();
    this.stream.write(block.map((text) => `${text.slice(0, width)}\n`).join(''));
    this.drawnLines = block.length;
  }

  private logChanges(elapsed: string, lines: Line[]): void {
    for (const { key, text, isPending } of lines)
      if (!isPending && this.logged.get(key) !== text) this.stream.write(`${elapsed} ${text}\n`);
    this.logged = new Map(lines.map(({ key, text }) => [key, text]));
  }

  private erase(): void {
    if (this.drawnLines > 0) this.stream.write(`\r${cursorUp(this.drawnLines)}${CLEAR_TO_END}`);
    this.drawnLines = 0;
  }
}
