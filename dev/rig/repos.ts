// Reads and writes the git server's repositories directly on disk, without a request to the server.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { GitHost } from './git-server.js';
import { scratchDir } from './lifetime.js';
import { until } from './wait.js';

/** A rig, or a git server by itself. */
type Host = { git: GitHost };

/** Path to content. `null` deletes the file. */
export type Files = Record<string, string | Buffer | null>;

export function git(cwd: string, ...args: string[]): string {
  return execFileSync('git', ['-c', 'user.name=rig', '-c', 'user.email=rig@example.com', ...args], {
    cwd,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    maxBuffer: 2 ** 28,
    // The developer's own settings (signing, hooks, autocrlf) stay out.
    env: { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' },
  });
}

export const bareRepo = (host: Host, repo: string): string => `${host.git.root}/${repo}.git`;
export const repoUrl = (host: Host, repo: string): string => `${host.git.url}/${repo}.git`;
export const head = (host: Host, repo: string): string => git(bareRepo(host, repo), 'rev-parse', 'main').trim();
export const fileAt = (host: Host, repo: string, path: string, revision = 'main'): string =>
  git(bareRepo(host, repo), 'show', `${revision}:${path}`);
export const commitsSince = (host: Host, repo: string, base: string): number =>
  Number(git(bareRepo(host, repo), 'rev-list', '--count', `${base}..main`));
export const untilInGit = (host: Host, repo: string, text: string): Promise<string> =>
  until(`${text} in git`, () => git(bareRepo(host, repo), 'grep', '-lF', '-e', text, 'main'));

/** Returns the id of a new commit of `files` on main. A missing repository is initialised first. */
export function pushFiles(host: Host, repo: string, files: Files, message = 'Add files'): string {
  const bare = bareRepo(host, repo);
  if (!existsSync(bare)) git(host.git.root, 'init', '-q', '--bare', '--template=', '-b', 'main', bare);
  mkdirSync(join(bare, 'hooks'), { recursive: true });
  const work = scratchDir('work');
  try {
    git(work, 'clone', '-q', '--shared', '--template=', bare, '.');
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(work, path)), { recursive: true });
      if (content === null) rmSync(join(work, path));
      else writeFileSync(join(work, path), content);
    }
    git(work, 'add', '-A');
    git(work, 'commit', '-q', '--allow-empty', '-m', message);
    git(work, 'push', '-q', 'origin', 'HEAD:main');
    return git(work, 'rev-parse', 'HEAD').trim();
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
