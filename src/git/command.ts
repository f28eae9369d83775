// Runs one git command, out of reach of the user's git configuration, so that it can be stopped whole.
import { simpleGit } from 'simple-git';
import { messageOf } from '../domain/common/errors.js';

/**
 * Every command starts through this script, which each mirror holds. simple-git can signal only git itself, and a
 * surviving ssh or git-remote-http would go on pushing, so git gets a process group and the script tells its id. That
 * output also spares the 50 ms that simple-git waits for a silent command. A secret comes by stdin, since simple-git's
 * debug log prints the environment.
 */
export const LAUNCHER = {
  name: 'run-git',
  text: `echo "$$" >&2
if [ -n "$SECRET_VARIABLE" ]; then IFS= read -r secret; export "$SECRET_VARIABLE=$secret"; fi
if command -v setsid >/dev/null; then exec setsid git "$@"; fi
exec perl -e 'setpgrp; exec @ARGV' git "$@"
`,
};

export interface Command {
  args: string[];
  input?: Buffer;
  env?: Record<string, string>;
  /** One line, for git's environment. It takes the place of `input`. */
  secret?: { variable: string; value: string };
  /** For how many milliseconds it may print nothing, given what it has printed on stderr. */
  patience?: (stderr: string) => number;
  signal?: AbortSignal;
}

export interface Ran {
  ok: boolean;
  stdout: Buffer;
  stderr: string;
  stopped?: 'silent' | 'aborted';
}

const LOCAL_PATIENCE = 300_000;

function environment(directory: string, { env, secret }: Command): Record<string, string> {
  const { PATH = '/usr/bin:/bin', GIT_EXEC_PATH } = process.env;
  return {
    PATH,
    ...(GIT_EXEC_PATH && { GIT_EXEC_PATH }),
    HOME: directory,
    LC_ALL: 'C',
    GIT_DIR: directory,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_TERMINAL_PROMPT: '0',
    ...(secret && { SECRET_VARIABLE: secret.variable }),
    ...env,
  };
}

function killGroup(pid: number): void {
  // The process first: it may not have made its group yet.
  for (const target of [pid, -pid]) {
    try {
      process.kill(target, 'SIGKILL');
    } catch {
      // It has ended already.
    }
  }
}

/** Never throws: a command that could not start is one that failed. */
export async function runGit(directory: string, command: Command): Promise<Ran> {
  const { args, input, secret, signal, patience = () => LOCAL_PATIENCE } = command;
  if (signal?.aborted) return { ok: false, stdout: Buffer.alloc(0), stderr: '', stopped: 'aborted' };
  const output: Buffer[] = [];
  let stderr = '';
  let pid: number | undefined;
  let exitCode: number | undefined;
  let stopped: Ran['stopped'];
  let timer: NodeJS.Timeout | undefined;

  const stop = (why: Ran['stopped']): void => {
    stopped ??= why;
    if (pid) killGroup(pid);
  };
  const abort = (): void => stop('aborted');
  const heard = (): void => {
    clearTimeout(timer);
    timer = setTimeout(stop, patience(stderr), 'silent');
  };
  const onStderr = (chunk: string): void => {
    stderr += chunk;
    const announced = pid === undefined && /^([1-9]\d+|[2-9])\n/m.exec(stderr);
    if (announced) [pid, stderr] = [Number(announced[1]), stderr.replace(announced[0], '')];
    if (stopped) stop(stopped);
    heard();
  };

  signal?.addEventListener('abort', abort);
  try {
    const env = environment(directory, command);
    await simpleGit({
      baseDir: directory,
      binary: ['sh', LAUNCHER.name],
      allowEnvironment: Object.keys(env),
      completion: { onClose: true, onExit: false },
      input: () => (secret ? Buffer.from(`${secret.value}\n`) : (input ?? Buffer.alloc(0))),
      errors: (_error, result) => void (exitCode = result.exitCode),
    })
      .env(env)
      .outputHandler((_binary, out, err) => {
        out.on('data', (chunk: Buffer) => (output.push(chunk), heard()));
        err.on('data', (chunk: Buffer) => onStderr(chunk.toString('latin1')));
      })
      .raw(args);
  } catch (error) {
    stderr += messageOf(error);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
  const ok = exitCode === 0 && pid !== undefined;
  return { ok, stdout: Buffer.concat(output), stderr: Buffer.from(stderr, 'latin1').toString(), stopped };
}
