// Serves bare repositories through `git http-backend`, with Basic authentication.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratchDir, stoppable } from './lifetime.js';

export interface GitHost {
  url: string;
  /** Holds the bare repositories. */
  root: string;
  username: string;
  password: string;
}

export interface GitServer {
  git: GitHost;
  /** `METHOD /path?query` of each request that had the password. */
  requests: string[];
  stop(): Promise<void>;
}

// The latency is kept in a file, because the rig's git server is in a process of its own.
const latencyFile = (git: GitHost): string => `${git.root}/latency-ms`;

/** Each request is held for this long. A lower value applies to those already held. */
export function setGitLatency({ git }: { git: GitHost }, milliseconds: number): void {
  writeFileSync(latencyFile(git), `${milliseconds}`);
}

async function delay(git: GitHost, request: IncomingMessage): Promise<void> {
  const since = Date.now();
  while (!request.socket.destroyed) {
    const left = Number(await readFile(latencyFile(git), 'utf8').catch(() => 0)) + since - Date.now();
    if (left <= 0) return;
    await sleep(Math.min(left, 200));
  }
}

async function answer(git: GitHost, request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  await delay(git, request);
  if (request.socket.destroyed) return undefined;
  const [path, query = ''] = (request.url ?? '').split('?');
  const backend = spawn('git', ['http-backend'], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: git.root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: `${request.headers['git-protocol'] ?? ''}`,
      REMOTE_USER: git.username,
      PATH_INFO: path,
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'] ?? '',
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
    },
  });
  request.pipe(backend.stdin).on('error', () => {});
  request.on('error', () => backend.kill());
  const printed = Buffer.concat(await backend.stdout.toArray());
  const split = printed.indexOf('\r\n\r\n');
  if (split < 0) return response.writeHead(500).end();
  const lines = printed.subarray(0, split).toString().split('\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(/: (.*)/, 2)));
  return response.writeHead(parseInt(Status), headers).end(printed.subarray(split + 4));
}

/** Serves from this process, so a synchronous git command must not be pointed at its URL. */
export async function startGitServer(root = scratchDir('git')): Promise<GitServer> {
  mkdirSync(root, { recursive: true });
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const git = { url, root, username: 'rig', password: randomUUID() };
  const requests: string[] = [];
  server.on('request', (request, response) => {
    if (request.headers.authorization === `Basic ${btoa(`${git.username}:${git.password}`)}`) {
      requests.push(`${request.method} ${request.url}`);
      void answer(git, request, response);
    } else {
      response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    }
  });
  return { git, requests, stop: stoppable(() => server.close().closeAllConnections()) };
}
