// The planner and the group commit, with real git and Helm, and a fixed list of apps in place of Argo CD.
import { execFileSync } from 'node:child_process';
import type { ArgoConnections } from '../../src/argo/types.js';
import { appId } from '../../src/domain/common/app-id.js';
import type { Application } from '../../src/domain/common/application.js';
import { HOUR } from '../../src/domain/common/duration.js';
import { createCredentials, defaultEntries } from '../../src/git/credentials.js';
import { createRepositories } from '../../src/git/repositories.js';
import { ImagePlanner } from '../../src/writeback/image-planner.js';
import { imageUpdate } from '../../src/writeback/image-update.js';
import { imageOf } from '../rig/apps.js';
import { type GitServer, startGitServer } from '../rig/git-server.js';
import { scratchDir } from '../rig/lifetime.js';
import { bareRepo, git, head, repoUrl } from '../rig/repos.js';
import { pathWithTools } from '../rig/tools.js';

export interface Writer {
  /** The git step of a rollout, with the render that its admission starts. */
  write(app: string, tag: string): Promise<void>;
}

export async function withGitServer<T>(work: (server: GitServer) => Promise<T>): Promise<T> {
  process.env.PATH = pathWithTools();
  const server = await startGitServer();
  return work(server).finally(server.stop);
}

/** A repository of one commit that allows filters, as the common git hosts do. */
export function createRepository(server: GitServer, repo: string, files: Record<string, string>): void {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const changes = Object.entries(files).map(([path, text]) => `M 644 inline ${path}\n${data(text)}`);
  const input = `commit refs/heads/main\ncommitter rig <rig@example.com> 1600000000 +0000\n${data('Add files')}${changes.join('')}`;
  const bare = bareRepo(server, repo);
  git(server.git.root, 'init', '-q', '--bare', '-b', 'main', bare);
  execFileSync('git', ['fast-import', '--quiet'], { cwd: bare, input });
  git(bare, 'config', 'uploadpack.allowFilter', 'true');
}

function listing(apps: Application[]): ArgoConnections {
  const byId = new Map(apps.map((app) => [appId(app), app]));
  const argo = {
    application: async (id: string) => byId.get(id),
    applications: async () => apps,
    signingRules: async () => ({}),
    version: async () => 'v3.5.0',
  };
  return { for: () => argo, all: () => [argo] } as unknown as ArgoConnections;
}

/** Runs `work` with a new worker's write path, which has no mirror yet. Each app is in `apps/<name>` of `repo`. */
export async function withWriter<T>(
  server: GitServer,
  repo: string,
  names: string[],
  work: (writer: Writer) => Promise<T>,
): Promise<T> {
  const repoURL = repoUrl(server, repo);
  const status = { sync: { revision: head(server, repo) } };
  const apps = names.map((name) => {
    const source = { repoURL, path: `apps/${name}`, targetRevision: 'main' };
    return { metadata: { name, namespace: 'argocd' }, spec: { source }, status } as Application;
  });
  const ignore = (): void => undefined;
  const login = { allowedUrls: [repoURL], username: server.git.username, password: async () => server.git.password };
  const repositories = createRepositories({
    directory: scratchDir('mirrors'),
    credentials: createCredentials(() => defaultEntries(login)),
    committer: { name: 'slipway', email: 'slipway@example.com' },
    log: { debug: ignore, info: ignore, warn: console.error, error: console.error },
  });
  const dependencies = { argo: listing(apps), repositories, argoNamespaces: () => 'argocd' };

  async function write(name: string, tag: string): Promise<void> {
    const [app, images] = [`argocd/${name}`, [`${imageOf(name)}:${tag}`]];
    const rollout = { id: `${name}-${tag}`, kind: 'deploy', app, images, startedAt: new Date().toISOString() } as const;
    (await ImagePlanner.of(dependencies, app)).renderAhead(images);
    const update = await imageUpdate(dependencies, { rollout, step: 'change', images, deadline: Date.now() + HOUR });
    const { signal } = new AbortController();
    const { kind } = await repositories.update({ ...update, stillWanted: async () => true, signal });
    if (kind !== 'pushed') throw new Error(`The write to ${name} ended as ${kind}.`);
  }

  return work({ write }).finally(() => repositories.close());
}
