// A git server with one repository, and workers that write to it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, request as send, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { inspect } from 'node:util';
import { createCredentials, type DefaultCredentials, defaultEntries } from '../../../src/git/credentials.js';
import { createRepositories } from '../../../src/git/repositories.js';
import type { CommitTrailers, Edit, GitOptions, Repositories, Update, UpdateOutcome } from '../../../src/git/types.js';
import {
  bareRepo,
  type Files,
  git,
  type GitServer,
  pushFiles,
  repoUrl,
  scratchDir,
  startGitServer,
  stoppable,
} from '../../support/index.js';

export type Replacement = Edit & { before?: string };

export type WorkerOptions = Partial<GitOptions & DefaultCredentials>;

export interface Worker extends Repositories {
  directory: string;
  /** The size of each push. */
  pushes: number[];
  logged: string[];
  folders(): string[];
}

let rollouts = 0;
/** Copying a repository is far quicker than making it. */
const templates = new Map<string, string>();

export class Fixture {
  readonly bare: string;
  url: string;

  private constructor(readonly server: GitServer) {
    this.bare = bareRepo(server, 'repo');
    this.url = repoUrl(server, 'repo');
  }

  static async start(files: Files = { 'a.yaml': 'v1', 'b.yaml': 'v1' }): Promise<Fixture> {
    const fixture = new Fixture(await startGitServer());
    const key = inspect(files, { maxStringLength: null });
    const template = templates.get(key) ?? `${scratchDir('template')}/repo.git`;
    if (!templates.has(key)) pushFiles({ git: { ...fixture.server.git, root: dirname(template) } }, 'repo', files);
    templates.set(key, template);
    cpSync(template, fixture.bare, { recursive: true });
    return fixture;
  }

  get target(): { repoURL: string; branch: string } {
    return { repoURL: this.url, branch: 'main' };
  }

  /** Runs git in the server's repository. */
  git(...args: string[]): string {
    return git(this.bare, ...args).trim();
  }

  head(): string {
    return this.git('rev-parse', 'main');
  }

  /** Someone else's commit. */
  commit(files: Files, message?: string): string {
    return pushFiles(this.server, 'repo', files, message);
  }

  hook(name: string, script: string): void {
    writeFileSync(`${this.bare}/hooks/${name}`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }

  worker(options: WorkerOptions = {}): Worker {
    const { directory = scratchDir('mirrors') } = options;
    const [pushes, logged]: [number[], string[]] = [[], []];
    const line = (fields: object, message: string): void => void logged.push(`${message} ${JSON.stringify(fields)}`);
    const { username, password } = this.server.git;
    const login = { allowedUrls: [this.url], username, password: async () => password, ...options };
    const repositories = createRepositories({
      directory,
      credentials: createCredentials(() => defaultEntries(login)),
      committer: { name: 'slipway', email: 'slipway@example.com' },
      log: { debug: line, info: line, warn: line, error: line },
      onPush: (updates) => pushes.push(updates),
      ...options,
    });
    stoppable(() => repositories.close());
    const folders = (): string[] => readdirSync(directory).map((name) => `${directory}/${name}`);
    return Object.assign(repositories, { directory, pushes, logged, folders });
  }

  /** A worker that knows the head, and has the files in memory. */
  async warmWorker(options?: WorkerOptions): Promise<Worker> {
    const worker = this.worker(options);
    await (await worker.snapshot(this.url, 'main')).read('a.yaml');
    this.server.requests.length = 0;
    return worker;
  }

  /** An update that makes `path` hold `text`. Each is of a newer rollout than the last. */
  set(path: string, text: string, more: Partial<Update<Replacement>> = {}): Update<Replacement> {
    const trailers: CommitTrailers = {
      rollout: `r${String(++rollouts).padStart(4, '0')}`,
      startedAt: new Date().toISOString(),
      step: 'change',
      app: `argocd/${path}`,
      images: [`shop/${path}:${text}`],
    };
    return {
      target: this.target,
      trailers,
      async edit(files) {
        const before = await files.read(path);
        const changes = before?.toString() === text ? [] : [{ path, before, after: Buffer.from(text) }];
        return { changes, message: `Set ${path} to ${text}`, before: before?.toString() };
      },
      yieldsTo: (other) => other.app === trailers.app && other.rollout > trailers.rollout,
      stillWanted: async () => true,
      deadline: Date.now() + 100_000,
      signal: new AbortController().signal,
      ...more,
    };
  }

  /** Puts a server of the test's in front of git, and points `url` at it. `forward` passes a request on. */
  async intercept(
    handle: (request: IncomingMessage, response: ServerResponse, forward: (dropReply?: boolean) => void) => void,
  ): Promise<string> {
    const front = createServer((request, response) =>
      handle(request, response, (dropReply) => {
        const { method, headers } = request;
        const path = new URL(request.url ?? '', this.server.git.url);
        const passed = send(this.server.git.url + path.pathname + path.search, { method, headers }, (reply) => {
          if (dropReply) response.destroy();
          else reply.pipe(response.writeHead(reply.statusCode ?? 500, reply.headers));
        });
        request.pipe(passed.on('error', () => response.destroy()));
      }),
    ).listen(0, '127.0.0.1');
    await once(front, 'listening');
    stoppable(() => front.close().closeAllConnections());
    const origin = `http://127.0.0.1:${(front.address() as AddressInfo).port}`;
    this.url = `${origin}/repo.git`;
    return origin;
  }
}

export const isPush = ({ method, url }: IncomingMessage): boolean =>
  method === 'POST' && Boolean(url?.endsWith('git-receive-pack'));

export function expectKind<Kind extends UpdateOutcome<Replacement>['kind']>(
  outcome: UpdateOutcome<Replacement>,
  kind: Kind,
): UpdateOutcome<Replacement> & { kind: Kind } {
  assert.equal(outcome.kind, kind, JSON.stringify(outcome));
  return outcome as UpdateOutcome<Replacement> & { kind: Kind };
}

/** Adds `count` commits to main, dated now unless `seconds` says otherwise. */
export function manyCommits({ bare }: Fixture, count: number, seconds = Math.floor(Date.now() / 1000)): void {
  const commits = Array.from(
    { length: count },
    (_, i) =>
      `commit refs/heads/main\ncommitter rig <rig@example.com> ${seconds} +0000\ndata 5\nother\n${i ? '' : 'from refs/heads/main^0\n'}\n`,
  );
  execFileSync('git', ['fast-import', '--quiet'], { cwd: bare, input: commits.join('') });
}
