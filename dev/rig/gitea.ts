// A real Gitea on loopback: a forge, and a container registry.
import { randomUUID } from 'node:crypto';
import { chownSync, rmSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { delimiter, dirname } from 'node:path';
import { scratchDir } from './lifetime.js';
import { freePort, output, startDaemon } from './processes.js';
import { tool } from './tools.js';
import { until } from './wait.js';

const NOBODY = 65534;
const ORGANIZATION = 'acme';

export interface GiteaUser {
  name: string;
  /** For the API, and the password for git and the container registry. */
  token: string;
  /** For its pages. */
  password: string;
}

export interface GiteaPullRequest {
  number: number;
  title: string;
  body: string;
  state: 'open' | 'closed';
  html_url: string;
  head: { sha: string; label: string };
  mergeable: boolean;
  merged: boolean;
  merge_commit_sha: string | null;
  created_at: string;
  closed_at: string | null;
}

/** Calls a route below `/api/v1`. Throws unless Gitea answers with success. */
async function call<T>(url: string, authorization: string, method: string, path: string, body?: object): Promise<T> {
  const headers = { authorization, 'content-type': 'application/json' };
  const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok) throw new Error(`Gitea answered ${response.status} to ${method} ${path}: ${text.slice(0, 300)}`);
  const isJson = text !== '' && response.headers.get('content-type')?.includes('json');
  return (isJson ? JSON.parse(text) : text) as T;
}

async function createToken(url: string, name: string, password: string): Promise<GiteaUser> {
  const login = `Basic ${btoa(`${name}:${password}`)}`;
  const token = { name: 'rig', scopes: ['all'] };
  const { sha1 } = await call<{ sha1: string }>(url, login, 'POST', `/users/${name}/tokens`, token);
  return { name, token: sha1, password };
}

export class Gitea {
  /** Private. It owns every repository, and container images can be pushed to `/v2/<organization>/NAME`. */
  readonly organization = ORGANIZATION;
  /** The account for slipway. Like `reviewer`, it may write to all that the organization owns. */
  bot!: GiteaUser;
  reviewer!: GiteaUser;
  private writersTeam = 0;

  constructor(
    /** The root of its pages, its repositories and its container registry. */
    readonly url: string,
    /** May push to protected branches. */
    readonly admin: GiteaUser,
    readonly stop: () => Promise<unknown>,
    private readonly repositoriesDir: string,
  ) {}

  async populate(): Promise<this> {
    await this.api('POST', '/orgs', { username: ORGANIZATION, visibility: 'private' });
    const units = ['repo.code', 'repo.pulls', 'repo.issues', 'repo.packages'];
    const team = { name: 'writers', permission: 'write', includes_all_repositories: true, units };
    this.writersTeam = (await this.api<{ id: number }>('POST', `/orgs/${ORGANIZATION}/teams`, team)).id;
    this.bot = await this.createUser('slipway');
    this.reviewer = await this.createUser('reviewer');
    return this;
  }

  api<T = unknown>(method: string, path: string, body?: object, user = this.admin): Promise<T> {
    return call(this.url, `token ${user.token}`, method, path, body);
  }

  async createUser(name: string, { isWriter = true } = {}): Promise<GiteaUser> {
    const password = randomUUID();
    const account = { username: name, email: `${name}@example.com`, password, must_change_password: false };
    await this.api('POST', '/admin/users', account);
    if (isWriter) await this.api('PUT', `/teams/${this.writersTeam}/members/${name}`);
    return createToken(this.url, name, password);
  }

  /** A private repository with a unique name, whose branch `main` has a README and these files. */
  async createRepository(label = 'repo', files: Record<string, string> = {}): Promise<GiteaRepository> {
    const name = `${label}-${randomUUID().slice(0, 8)}`;
    const settings = { name, private: true, auto_init: true, default_branch: 'main' };
    await this.api('POST', `/orgs/${ORGANIZATION}/repos`, settings);
    // This hook only guards `refs/pull`, and is a third of the processor time that hooks take. Protection is in another.
    rmSync(`${this.repositoriesDir}/${ORGANIZATION}/${name}.git/hooks/update`);
    const repository = new GiteaRepository(this, name);
    if (Object.keys(files).length > 0) await repository.commit(files);
    return repository;
  }
}

export class GiteaRepository {
  /** For git. */
  readonly url: string;

  constructor(
    private readonly gitea: Gitea,
    readonly name: string,
  ) {
    this.url = `${gitea.url}/${ORGANIZATION}/${name}.git`;
  }

  /** `path` is below the repository's own route. */
  api<T = unknown>(method: string, path: string, body?: object, user?: GiteaUser): Promise<T> {
    return this.gitea.api(method, `/repos/${ORGANIZATION}/${this.name}${path}`, body, user);
  }

  /** Commits as the admin, and returns the commit. With `newBranch` it goes to a new branch that starts at `branch`. */
  async commit(files: Record<string, string>, options: { branch?: string; newBranch?: string } = {}): Promise<string> {
    const { branch = 'main', newBranch } = options;
    const changes = Object.entries(files).map(async ([path, text]) => {
      const route = `/contents/${path}?ref=${encodeURIComponent(branch)}`;
      const present = await this.api<{ sha: string }>('GET', route).catch(() => undefined);
      const content = Buffer.from(text).toString('base64');
      return { operation: present ? 'update' : 'create', path, content, sha: present?.sha };
    });
    const change = { branch, new_branch: newBranch, message: 'Change files', files: await Promise.all(changes) };
    return (await this.api<{ commit: { sha: string } }>('POST', '/contents', change)).commit.sha;
  }

  file(path: string, revision = 'main'): Promise<string> {
    return this.api('GET', `/raw/${path}?ref=${encodeURIComponent(revision)}`);
  }

  async branches(): Promise<string[]> {
    return (await this.api<{ name: string }[]>('GET', '/branches')).map(({ name }) => name);
  }

  /** Only the admin may then push to `main`, and a merge needs one approval. `rule` has Gitea's own keys. */
  async protect(rule: object = {}): Promise<void> {
    await this.api('POST', '/branch_protections', {
      rule_name: 'main',
      required_approvals: 1,
      enable_push: true,
      enable_push_whitelist: true,
      push_whitelist_usernames: [this.gitea.admin.name],
      ...rule,
    });
  }

  /** Newest first. */
  pullRequests(state: 'open' | 'closed' | 'all' = 'open'): Promise<GiteaPullRequest[]> {
    return this.api('GET', `/pulls?state=${state}&limit=50`);
  }

  async approve(number: number, user = this.gitea.reviewer): Promise<void> {
    await this.api('POST', `/pulls/${number}/reviews`, { event: 'APPROVED' }, user);
  }

  /** Merges as the reviewer, as soon as Gitea allows it. The message has none of the branch's trailers. */
  async merge(number: number, method = 'merge'): Promise<void> {
    const merge = { Do: method, MergeTitleField: `Merge #${number}` };
    await until(`the merge of #${number}`, async () => {
      await this.api('POST', `/pulls/${number}/merge`, merge, this.gitea.reviewer);
      return true;
    });
  }

  /** Closes it unmerged, as the reviewer. */
  async close(number: number): Promise<void> {
    await this.api('PATCH', `/pulls/${number}`, { state: 'closed' }, this.gitea.reviewer);
  }

  async comments(number: number): Promise<string[]> {
    return (await this.api<{ body: string }[]>('GET', `/issues/${number}/comments`)).map(({ body }) => body);
  }

  /** Every status that was ever set on the commit. */
  statuses(commit: string): Promise<{ context: string; status: string; description: string; target_url: string }[]> {
    return this.api('GET', `/commits/${commit}/statuses`);
  }
}

function settings(dir: string, port: number, account: string): string {
  return `RUN_USER = ${account}
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[repository]
ROOT = ${dir}/repositories
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
; The default makes each login slow on purpose.
PASSWORD_HASH_ALGO = pbkdf2_v1
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;
}

export async function startGitea(): Promise<Gitea> {
  const [dir, port, password] = [scratchDir('gitea'), await freePort(), randomUUID()];
  // Gitea refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  const account = user ? 'nobody' : userInfo().username;
  writeFileSync(`${dir}/app.ini`, settings(dir, port, account));
  if (user) for (const owned of [dir, `${dir}/app.ini`]) chownSync(owned, user.uid, user.gid);

  const program = tool('gitea');
  const path = [dirname(program), process.env.PATH].join(delimiter);
  // Each hook of each push starts the program anew, and a quarter of that start is garbage collection.
  const env = { PATH: path, HOME: dir, USER: account, GOGC: 'off', GOMEMLIMIT: '512MiB' };
  const options = { ...user, cwd: dir, env };
  const config = ['--config', `${dir}/app.ini`];
  const admin = ['--username=admin', `--password=${password}`, '--email=admin@example.com', '--admin'];
  await output(program, [...config, 'migrate'], options);
  await output(program, [...config, 'admin', 'user', 'create', ...admin, '--must-change-password=false'], options);

  const daemon = startDaemon(program, [...config, 'web'], { ...options, logFile: `${dir}/gitea.log` });
  const url = `http://127.0.0.1:${port}`;
  await daemon.ready(async () => (await fetch(`${url}/api/healthz`)).ok);
  return new Gitea(
    url,
    await createToken(url, 'admin', password),
    () => daemon.kill(),
    `${dir}/repositories`,
  ).populate();
}
