// What the stand-ins for GitHub and GitLab share: one repository in memory, and HTTP with ETags, pages and faults.
import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { stoppable } from '../../support/index.js';
import type { Hosted } from './fixture.js';

export interface Answer {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export interface Call {
  method: string;
  url: URL;
  headers: IncomingMessage['headers'];
  body: any;
  /** Set once it is answered. */
  status?: number;
}

interface Commit {
  id: string;
  message: string;
  parents: number;
  path?: string;
}

export interface Comment {
  id: number;
  body: string;
  author: string;
}

export interface Pull {
  number: number;
  branch: string;
  head: string;
  body: string;
  state: 'open' | 'closed' | 'merged';
  updatedAt: number;
  /** As on both forges, the first read after a push starts the check for conflicts, and does not see its result. */
  isChecked: boolean;
  reviews: { user: string; state: string }[];
  comments: Comment[];
  merge?: { commit: string; isSquash: boolean; by: string; at: string };
}

export type Route = [
  method: string,
  path: RegExp,
  answer: (call: Call, ...groups: string[]) => Answer | Promise<Answer>,
];

const newId = (): string => randomBytes(20).toString('hex');

export abstract class StandIn implements Hosted {
  origin = '';
  readonly token: string = randomUUID();
  readonly calls: Call[] = [];
  /** May answer in the forge's place. */
  intercept?: (call: Call) => Answer | 'no-answer' | undefined;
  /** The next write takes effect, and its connection is then cut. */
  losesNextReply = false;
  needsSignatures = false;

  readonly pulls: Pull[] = [];
  protected readonly main: Commit[] = [{ id: newId(), message: 'First', parents: 0 }];
  protected readonly heads = new Map<string, { head: string; paths: string[]; forkedAt: number }>();
  protected readonly setStatuses: {
    id: number;
    commit: string;
    context: string;
    state: string;
    description: string;
    url: string | null;
  }[] = [];
  protected rule?: { check?: string; upToDate?: boolean };
  protected isSquashOnly = false;
  private clock = Date.now();
  private lastId = 0;

  abstract readonly url: string;
  abstract readonly forge: object;
  protected abstract answer(call: Call): Answer | Promise<Answer>;
  /** What the forge answers during a rate limit that ends in `seconds`. */
  abstract rateLimited(seconds: number): Answer;

  async start(): Promise<this> {
    const server = createServer((request, response) => void this.serve(request, response)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    stoppable(() => server.close().closeAllConnections());
    this.origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return this;
  }

  protected async serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const text = Buffer.concat(await request.toArray()).toString();
    const { method = '', headers } = request;
    const call: Call = {
      method,
      headers,
      url: new URL(request.url ?? '', this.origin),
      body: text && JSON.parse(text),
    };
    this.calls.push(call);
    const answer = this.intercept?.(call) ?? (await this.answer(call));
    if (answer === 'no-answer') return undefined;
    if (method !== 'GET' && this.losesNextReply) {
      this.losesNextReply = false;
      return request.socket.destroy();
    }
    const body = typeof answer.body === 'string' ? answer.body : JSON.stringify(answer.body);
    const etag = method === 'GET' && answer.status === 200 && `W/"${createHash('md5').update(body).digest('hex')}"`;
    call.status = etag && headers['if-none-match'] === etag ? 304 : answer.status;
    response.writeHead(call.status, { 'content-type': 'application/json', ...(etag && { etag }), ...answer.headers });
    return response.end(call.status === 304 ? undefined : body);
  }

  protected route(routes: Route[], call: Call, path: string): Answer | Promise<Answer> | undefined {
    for (const [method, pattern, answer] of routes) {
      const match = method === call.method && pattern.exec(path);
      if (match) return answer(call, ...match.slice(1).map(decodeURIComponent));
    }
    return undefined;
  }

  protected page({ url }: Call, items: unknown[], defaultSize: number): Answer {
    const size = Math.min(100, Number(url.searchParams.get('per_page') ?? defaultSize));
    const page = Number(url.searchParams.get('page') ?? 1);
    const linkTo = (number: number, rel: string): string => {
      const target = new URL(url);
      target.searchParams.set('page', `${number}`);
      return `<${target}>; rel="${rel}"`;
    };
    const links = [page > 1 && linkTo(page - 1, 'prev'), page * size < items.length && linkTo(page + 1, 'next')];
    const link = links.filter(Boolean).join(', ');
    return { status: 200, body: items.slice((page - 1) * size, page * size), headers: link ? { link } : {} };
  }

  pull(number: string | number): Pull {
    return this.pulls[Number(number) - 1]!;
  }

  protected touch(pull: Pull): void {
    pull.updatedAt = this.clock += 1000;
  }

  addPull(branch: string, body = ''): Pull {
    const { head } = this.heads.get(branch)!;
    const number = this.pulls.length + 1;
    const pull: Pull = {
      number,
      branch,
      head,
      body,
      state: 'open',
      updatedAt: 0,
      isChecked: false,
      reviews: [],
      comments: [],
    };
    this.pulls.push(pull);
    this.touch(pull);
    return pull;
  }

  addComment(pull: Pull, body: string, author = 'reviewer'): Comment {
    this.touch(pull);
    pull.comments.push({ id: ++this.lastId, body, author });
    return pull.comments.at(-1)!;
  }

  protected addStatus(
    commit: string,
    context: string,
    state: string,
    description = '',
    url: string | null = null,
  ): void {
    this.setStatuses.push({ id: ++this.lastId, commit, context, state, description, url });
  }

  protected obstacles(pull: Pull) {
    const { paths = [], forkedAt = this.main.length } = this.heads.get(pull.branch) ?? {};
    const newer = this.main.slice(forkedAt);
    const { check, upToDate } = this.rule ?? {};
    const status = this.setStatuses.findLast(({ commit, context }) => commit === pull.head && context === check);
    return {
      hasConflict: newer.some(({ path }) => paths.includes(path ?? '')),
      isBehind: Boolean(upToDate) && newer.length > 0,
      lacksApproval:
        this.rule !== undefined && pull.reviews.findLast(({ state }) => state !== 'COMMENTED')?.state !== 'APPROVED',
      lacksCheck: check !== undefined && status?.state !== 'success',
    };
  }

  private addToMain(commit: Omit<Commit, 'id'>): string {
    this.main.push({ ...commit, id: newId() });
    for (const pull of this.pulls) pull.isChecked = false;
    return this.main.at(-1)!.id;
  }

  protected mergePull(pull: Pull, by: string, message: string, isSquash: boolean): void {
    const commit = this.addToMain({ message, parents: isSquash ? 1 : 2, path: this.heads.get(pull.branch)?.paths[0] });
    pull.merge = { commit, isSquash, by, at: new Date().toISOString() };
    pull.state = 'merged';
    this.touch(pull);
  }

  async createBranch(branch: string, path: string): Promise<string> {
    this.heads.set(branch, { head: '', paths: [], forkedAt: this.main.length });
    return this.commit(branch, path);
  }

  async commit(branch: string, path: string): Promise<string> {
    if (branch === 'main') return this.addToMain({ message: 'Change', parents: 1, path });
    const state = this.heads.get(branch)!;
    state.head = newId();
    state.paths.push(path);
    for (const pull of this.pulls.filter((one) => one.branch === branch && one.state === 'open'))
      this.touch(Object.assign(pull, { head: state.head, isChecked: false }));
    return state.head;
  }

  async protect(rule = {}): Promise<void> {
    this.rule = rule;
  }

  async allowOnlySquash(): Promise<void> {
    this.isSquashOnly = true;
  }

  review(number: number, state: string, user = 'reviewer'): void {
    this.pull(number).reviews.push({ user, state });
    this.touch(this.pull(number));
  }

  async approve(number: number): Promise<void> {
    this.review(number, 'APPROVED');
  }

  async withdrawApproval(number: number): Promise<void> {
    this.review(number, 'CHANGES_REQUESTED');
  }

  async merge(number: number): Promise<void> {
    this.mergePull(this.pull(number), 'reviewer', 'Reviewed', false);
  }

  async close(number: number): Promise<void> {
    this.touch(Object.assign(this.pull(number), { state: 'closed' }));
  }

  async comment(number: number, body: string): Promise<void> {
    this.addComment(this.pull(number), body);
  }

  async passCheck(commit: string, check: string): Promise<void> {
    this.addStatus(commit, check, 'success');
  }

  async pullRequestCount(): Promise<number> {
    return this.pulls.length;
  }

  async branches(): Promise<string[]> {
    return ['main', ...this.heads.keys()];
  }

  async comments(number: number): Promise<string[]> {
    return this.pull(number).comments.map(({ body }) => body);
  }

  async statuses(commit: string): Promise<string[]> {
    return this.setStatuses
      .filter((status) => status.commit === commit)
      .map(({ context, state }) => `${context} ${state}`);
  }

  async mainCommit(): Promise<Commit> {
    return this.main.at(-1)!;
  }
}
