// Runs a git command that starts other programs, so that all of them can be stopped together.
import type { SimpleGit } from 'simple-git';
import { messageOf } from '../domain/common/errors.js';
import { createGit } from './local-command.js';

/**
 * The script that starts such a command. Each mirror holds a copy. It does what simple-git cannot:
 * - It gives git a process group, and prints the group's id. simple-git's `abort` and `timeout` signal only git itself,
 *   and a surviving ssh or git-remote-http would go on pushing.
 * - It takes a secret from stdin into the environment. simple-git's debug log prints any environment that it is given.
 * - It always prints something. simple-git waits 50 ms after a command that printed nothing.
 */
export const LAUNCHER = {
  name: 'run-git',
  text: `echo "$$" >&2
if [ -n "$SECRET_VARIABLE" ]; then IFS= read -r secret; export "$SECRET_VARIABLE=$secret"; fi
if command -v setsid >/dev/null; then exec setsid git "$@"; fi
exec perl -e 'setpgrp; exec @ARGV' git "$@"
`,
};

/** Never 0 or 1: as the id of a group to kill, those mean the worker's own group and every process. */
const PROCESS_ID_LINE = /^([1-9]\d+|[2-9])\n/m;

export interface Command<T> {
  run(git: SimpleGit): Promise<T>;
  /** For how long it may print nothing, given what it has printed on stderr. Asked again after each output. */
  timeoutMs(stderr: string): number;
  signal: AbortSignal;
  env?: Record<string, string>;
  config?: Record<string, string>;
  /** One more variable for git's environment. The value is one line. */
  secret?: { variable: string; value: string };
}

export interface CommandFailure {
  kind: 'failed';
  stdout: string;
  stderr: string;
  /** Whether slipway stopped it, for its timeout or its signal. */
  wasStopped: boolean;
}

export type CommandResult<T> = { kind: 'succeeded'; value: T } | CommandFailure;

/** Never throws: a command that could not start is one that failed. */
export async function runInProcessGroup<T>(directory: string, command: Command<T>): Promise<CommandResult<T>> {
  const { secret, signal } = command;
  if (signal.aborted) return { kind: 'failed', stdout: '', stderr: '', wasStopped: true };
  const group = new ProcessGroup(command.timeoutMs);
  const stop = (): void => group.stop();
  signal.addEventListener('abort', stop);
  try {
    const git = createGit(
      directory,
      {
        binary: ['sh', LAUNCHER.name],
        timeout: undefined,
        input: () => Buffer.from(secret ? `${secret.value}\n` : ''),
      },
      { ...command.env, ...(secret && { SECRET_VARIABLE: secret.variable }) },
      command.config,
    );
    const value = await command.run(git.outputHandler((_binary, stdout, stderr) => group.follow(stdout, stderr)));
    // A launcher that was emptied runs nothing, and still exits with 0.
    return group.hasStarted ? { kind: 'succeeded', value } : group.failure('git did not start.');
  } catch (error) {
    return group.failure(messageOf(error));
  } finally {
    group.clearTimer();
    signal.removeEventListener('abort', stop);
  }
}

/** Collects a command's output, and kills its processes on request or when it has been silent for too long. */
class ProcessGroup {
  private id?: number;
  private readonly stdout: Buffer[] = [];
  /** As Latin-1, since a chunk may end within a character. */
  private stderr = '';
  private isStopped = false;
  private timer?: NodeJS.Timeout;

  constructor(private readonly timeoutMs: (stderr: string) => number) {}

  get hasStarted(): boolean {
    return this.id !== undefined;
  }

  follow(stdout: NodeJS.ReadableStream, stderr: NodeJS.ReadableStream): void {
    stdout.on('data', (chunk: Buffer) => {
      this.stdout.push(chunk);
      this.restartTimer();
    });
    stderr.on('data', (chunk: Buffer) => {
      this.stderr += chunk.toString('latin1');
      if (!this.hasStarted) this.takeId();
      this.restartTimer();
    });
  }

  stop(): void {
    this.isStopped = true;
    if (this.id === undefined) return;
    // The process first: it may not have made its group yet.
    for (const target of [this.id, -this.id]) {
      try {
        process.kill(target, 'SIGKILL');
      } catch {
        // It has ended already.
      }
    }
  }

  clearTimer(): void {
    clearTimeout(this.timer);
  }

  /** `whyNotStarted` stands in for stderr if git never ran. */
  failure(whyNotStarted: string): CommandFailure {
    return {
      kind: 'failed',
      stdout: Buffer.concat(this.stdout).toString(),
      stderr: this.hasStarted ? Buffer.from(this.stderr, 'latin1').toString() : whyNotStarted,
      wasStopped: this.isStopped,
    };
  }

  private takeId(): void {
    const line = PROCESS_ID_LINE.exec(this.stderr);
    if (!line) return;
    this.id = Number(line[1]);
    this.stderr = this.stderr.replace(line[0], '');
    if (this.isStopped) this.stop();
  }

  private restartTimer(): void {
    this.clearTimer();
    this.timer = setTimeout(() => this.stop(), this.timeoutMs(this.stderr));
  }
}
