// simple-git for a repository on disk, out of reach of the user's git configuration.
import { type SimpleGit, simpleGit, type SimpleGitOptions } from 'simple-git';
import { MINUTE } from '../domain/common/duration.js';

export const LOCAL_TIMEOUT = 5 * MINUTE;
/** For git's output to end, once git has exited. */
export const OUTPUT_TIMEOUT = MINUTE;

const GIT_CONFIG = {
  'core.hooksPath': '/dev/null',
  // A redirect would take the credentials to another server.
  'http.followRedirects': 'false',
  'protocol.version': '2',
  // A pack that is kept appears whole or not at all, and reports progress while it arrives.
  'fetch.unpackLimit': '1',
  'repack.writeBitmaps': 'false',
};

/** An instance for one command in `directory`. Of the worker's environment, git gets only the search paths. */
export function createGit(
  directory: string,
  options: Partial<SimpleGitOptions>,
  moreEnv: Record<string, string> = {},
  moreConfig: Record<string, string> = {},
): SimpleGit {
  const config = { ...GIT_CONFIG, ...moreConfig };
  const { PATH = '/usr/bin:/bin', GIT_EXEC_PATH } = process.env;
  const env = {
    PATH,
    ...(GIT_EXEC_PATH && { GIT_EXEC_PATH }),
    HOME: directory,
    LC_ALL: 'C',
    GIT_DIR: directory,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_TERMINAL_PROMPT: '0',
    ...moreEnv,
  };
  return simpleGit({
    baseDir: directory,
    config: Object.entries(config).map(([key, value]) => `${key}=${value}`),
    allowConfig: [...Object.keys(config), 'http.extraHeader'],
    allowEnvironment: Object.keys(env),
    // By default it stops reading 50 ms after git's exit, which under load would cut the output short.
    // `onExit: false` would leak: it races a promise that never settles, which keeps each caller's context for ever.
    completion: { onClose: true, onExit: OUTPUT_TIMEOUT },
    timeout: { block: LOCAL_TIMEOUT },
    errors: failOnExitCode,
    ...options,
  }).env(env);
}

/** By default a failure that prints nothing counts as a success, and the message of any other holds all of stdout. */
function failOnExitCode(
  error: Buffer | Error | undefined,
  { exitCode, stdErr }: { exitCode: number | null; stdErr: Buffer[] },
): Buffer | Error | undefined {
  if (exitCode === 0) return error;
  return stdErr.length > 0 ? Buffer.concat(stdErr) : Buffer.from(`git ended with ${exitCode ?? 'a signal'}.`);
}
