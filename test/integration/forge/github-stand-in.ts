// GitHub Enterprise Server's REST API, version 2022-11-28, for the repository acme/shop.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { type IncomingMessage, request as forward, type ServerResponse } from 'node:http';
import { jwtVerify } from 'jose';
import type { GitHost } from '../../support/index.js';
import { type Answer, type Call, type Comment, type Pull, type Route, StandIn } from './stand-in.js';

export const APP_ID = 1234;
let keyPair: ReturnType<typeof generateKeyPairSync> | undefined;
/** GitHub hands the private key out as PKCS#1. */
export const appKeys = () => (keyPair ??= generateKeyPairSync('rsa', { modulusLength: 2048 }));

const failure = (status: number, message: string, more = {}): Answer => ({
  status,
  body: { message, ...more, documentation_url: 'https://docs.github.com/rest', status: `${status}` },
});
const invalid = (message: string): Answer =>
  failure(422, 'Validation Failed', { errors: [{ code: 'custom', message }] });
const commentJson = ({ id, body, author }: Comment) => ({ id, body, user: { login: author } });
const NOT_FOUND = failure(404, 'Not Found');
const GRANTED = { contents: 'write', metadata: 'read', pull_requests: 'write', issues: 'write' };

export class GitHubStandIn extends StandIn {
  readonly forge = { type: 'github' };
  /** Whether the token's account is exempt from the rules. */
  mayBypass = false;
  /** `protect` makes a ruleset, or else a classic rule. */
  usesRulesets = true;
  hasMergeQueue = false;
  restrictsUpdates = false;
  isInstalled = true;
  tokenLifeSeconds = 3600;
  /** How many requests with a new installation token find no repository. */
  newTokenMisses = 0;
  readonly appTokens = new Map<string, { missesLeft: number }>();
  /** Serves git's requests, once their token has been accepted. */
  git?: GitHost;

  get url(): string {
    return `${this.origin}/acme/shop.git`;
  }

  rateLimited(seconds: number): Answer {
    const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${Math.floor(Date.now() / 1000) + seconds}` };
    return { ...failure(403, 'API rate limit exceeded for user ID 1.'), headers };
  }

  private refusalOf(token = ''): Answer | undefined {
    const appToken = this.appTokens.get(token);
    if (appToken) return appToken.missesLeft-- > 0 ? NOT_FOUND : undefined;
    return token === this.token ? undefined : failure(401, 'Bad credentials');
  }

  protected override async serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    if (!this.git || request.url?.startsWith('/api/')) return super.serve(request, response);
    const [user, token] = atob(request.headers.authorization?.split(' ')[1] ?? '').split(':');
    const refusal = this.refusalOf(user === 'x-access-token' ? token : '');
    if (refusal?.status === 401) return response.writeHead(401, { 'www-authenticate': 'Basic realm="GitHub"' }).end();
    if (refusal) return response.writeHead(404, { 'content-type': 'text/plain' }).end('Repository not found.');
    const headers = { ...request.headers, authorization: `Basic ${btoa(`${this.git.username}:${this.git.password}`)}` };
    const url = this.git.url + request.url?.replace('/acme', '');
    const onReply = (reply: IncomingMessage) => reply.pipe(response.writeHead(reply.statusCode!, reply.headers));
    return request.pipe(forward(url, { method: request.method, headers }, onReply));
  }

  protected async answer(call: Call): Promise<Answer> {
    if (!call.headers['user-agent']) return failure(403, 'Please make sure your request has a User-Agent header');
    const token = /^Bearer (.+)/.exec(call.headers.authorization ?? '')?.[1];
    const path = call.url.pathname;
    if (/\/installation$|^\/api\/v3\/app\//.test(path)) return this.answerApp(call, token ?? '');
    const refusal = this.refusalOf(token);
    if (refusal) return refusal;
    if (path === '/api/graphql') return this.classicRule(call);
    const [, rest] = /^\/api\/v3\/repos\/acme\/shop(.*)$/.exec(path) ?? [];
    return (rest !== undefined && this.route(this.routes, call, rest)) || NOT_FOUND;
  }

  private async answerApp({ method, url, body }: Call, jwt: string): Promise<Answer> {
    const options = { issuer: `${APP_ID}`, algorithms: ['RS256'], requiredClaims: ['iat', 'exp'] };
    const verified = await jwtVerify(jwt, appKeys().publicKey, options).catch(() => undefined);
    if (!verified) return failure(401, 'A JSON web token could not be decoded');
    if (verified.payload.exp! > Date.now() / 1000 + 600)
      return failure(401, "'Expiration time' claim ('exp') is too far in the future");
    if (!this.isInstalled) return NOT_FOUND;
    if (url.pathname === '/api/v3/repos/acme/shop/installation')
      return { status: 200, body: { id: 7, permissions: GRANTED } };
    if (method !== 'POST' || url.pathname !== '/api/v3/app/installations/7/access_tokens') return NOT_FOUND;
    if (Object.keys(body.permissions ?? {}).some((name) => !(name in GRANTED)))
      return failure(422, 'The permissions requested are not granted to this installation.');
    const token = `ghs_${APP_ID}_${randomUUID()}.${'x'.repeat(480)}`;
    this.appTokens.set(token, { missesLeft: this.newTokenMisses });
    return {
      status: 201,
      body: { token, expires_at: new Date(Date.now() + this.tokenLifeSeconds * 1000).toISOString() },
    };
  }

  private classicRule({ body: { variables } }: Call): Answer {
    const applies = this.rule && !this.usesRulesets && variables.ref === 'refs/heads/main';
    const rule = {
      viewerCanPush: true,
      requiredApprovingReviewCount: this.mayBypass ? null : 1,
      requiredStatusCheckContexts: [],
      requiresSignatures: this.needsSignatures,
    };
    return { status: 200, body: { data: { repository: { ref: { refUpdateRule: applies ? rule : null } } } } };
  }

  private rules(): object[] {
    const types = [
      this.rule && 'pull_request',
      this.hasMergeQueue && 'merge_queue',
      this.restrictsUpdates && 'update',
      this.needsSignatures && 'required_signatures',
    ].filter(Boolean);
    return this.usesRulesets ? types.map((type) => ({ type, ruleset_id: 42, ruleset_source_type: 'Repository' })) : [];
  }

  private listed({ number, state, updatedAt, branch, head, merge }: Pull) {
    return {
      number,
      state: state === 'open' ? 'open' : 'closed',
      html_url: `${this.origin}/acme/shop/pull/${number}`,
      updated_at: new Date(updatedAt).toISOString(),
      merged_at: merge?.at ?? null,
      // An unmerged one has the id of a trial merge.
      merge_commit_sha: merge?.commit ?? 'f'.repeat(40),
      draft: false,
      user: { login: 'slipway' },
      head: { label: `acme:${branch}`, ref: branch, sha: head },
      base: { label: 'acme:main', ref: 'main' },
    };
  }

  private mergeableState(pull: Pull): string {
    const { hasConflict, isBehind, lacksApproval, lacksCheck } = this.obstacles(pull);
    if (hasConflict) return 'dirty';
    if (isBehind) return 'behind';
    return lacksApproval || lacksCheck ? 'blocked' : 'clean';
  }

  private whole(pull: Pull): object {
    const state = pull.isChecked && pull.state === 'open' ? this.mergeableState(pull) : 'unknown';
    pull.isChecked = true;
    const mergedBy = pull.merge ? { login: pull.merge.by } : null;
    const mergeable = state === 'unknown' ? null : state !== 'dirty';
    return {
      ...this.listed(pull),
      merged: pull.state === 'merged',
      merged_by: mergedBy,
      mergeable,
      mergeable_state: state,
    };
  }

  private list(call: Call): Answer {
    const { state = 'open', head, base = 'main', sort } = Object.fromEntries(call.url.searchParams);
    // A `head` without its owner is ignored.
    const branch = head?.split(/:(.*)/)[1];
    const pulls = this.pulls
      .filter((pull) => base === 'main' && (!branch || pull.branch === branch))
      .filter((pull) => state === 'all' || (pull.state === 'open') === (state === 'open'))
      .sort((one, other) => (sort === 'updated' ? one.updatedAt - other.updatedAt : other.number - one.number));
    if (sort === 'updated' && call.url.searchParams.get('direction') === 'desc') pulls.reverse();
    return this.page(
      call,
      pulls.map((pull) => this.listed(pull)),
      30,
    );
  }

  private create({ body: { head, body } }: Call): Answer {
    if (this.pulls.some(({ branch, state }) => branch === head && state === 'open'))
      return invalid(`A pull request already exists for acme:${head}.`);
    if (!this.heads.has(head))
      return failure(422, 'Validation Failed', { errors: [{ field: 'head', code: 'invalid' }] });
    return { status: 201, body: { ...this.listed(this.addPull(head, body)), merged: false, mergeable: null } };
  }

  private tryMerge({ body }: Call, pull: Pull): Answer {
    const state = this.mergeableState(pull);
    if (pull.state !== 'open' || state === 'dirty') return failure(405, 'Pull Request is not mergeable');
    if (body.sha && body.sha !== pull.head)
      return failure(409, 'Head branch was modified. Review and try the merge again.');
    if (this.isSquashOnly && body.merge_method !== 'squash')
      return failure(405, 'Merge commits are not allowed on this repository.');
    if (!this.mayBypass && this.hasMergeQueue) return failure(405, 'Changes must be made through the merge queue');
    if (!this.mayBypass && state !== 'clean') return failure(405, 'Repository rule violations found');
    this.mergePull(pull, 'slipway', `${body.commit_title}\n\n${body.commit_message}`, body.merge_method === 'squash');
    return {
      status: 200,
      body: { sha: pull.merge?.commit, merged: true, message: 'Pull Request successfully merged' },
    };
  }

  private createStatus({ body: { context, state, description, target_url } }: Call, commit: string): Answer {
    if ([...description].length > 140) return invalid('description is too long (maximum is 140 characters)');
    if (/[\u{10000}-\u{10FFFF}]/u.test(description)) return invalid("description doesn't accept 4-byte Unicode");
    this.addStatus(commit, context, state, description, target_url);
    return { status: 201, body: {} };
  }

  private readonly routes: Route[] = [
    [
      'GET',
      /^$/,
      () => ({
        status: 200,
        body: {
          allow_merge_commit: !this.isSquashOnly,
          allow_rebase_merge: !this.isSquashOnly,
          allow_squash_merge: true,
        },
      }),
    ],
    [
      'GET',
      /^\/branches\/main$/,
      () => ({
        status: 200,
        body: { protected: Boolean(this.rule), protection: { enabled: Boolean(this.rule) && !this.usesRulesets } },
      }),
    ],
    [
      'GET',
      /^\/branches\/(.+)$/,
      (_call, name) => (this.heads.has(name) ? { status: 200, body: { name } } : NOT_FOUND),
    ],
    ['GET', /^\/rules\/branches\/main$/, (call) => this.page(call, this.rules(), 30)],
    [
      'GET',
      /^\/rulesets\/42$/,
      () => ({ status: 200, body: { current_user_can_bypass: this.mayBypass ? 'always' : 'never' } }),
    ],
    ['GET', /^\/pulls$/, (call) => this.list(call)],
    ['POST', /^\/pulls$/, (call) => this.create(call)],
    [
      'GET',
      /^\/pulls\/(\d+)$/,
      (_call, n) => (this.pull(n) ? { status: 200, body: this.whole(this.pull(n)) } : NOT_FOUND),
    ],
    [
      'PATCH',
      /^\/pulls\/(\d+)$/,
      async ({ body }, n) => {
        if (body.state === 'closed' && this.pull(n).state === 'open') await this.close(Number(n));
        return { status: 200, body: this.whole(this.pull(n)) };
      },
    ],
    ['PUT', /^\/pulls\/(\d+)\/merge$/, (call, n) => this.tryMerge(call, this.pull(n))],
    [
      'GET',
      /^\/pulls\/(\d+)\/reviews$/,
      (call, n) =>
        this.page(
          call,
          this.pull(n).reviews.map(({ user, state }) => ({ user: { login: user }, state })),
          30,
        ),
    ],
    [
      'DELETE',
      /^\/git\/refs\/heads\/(.+)$/,
      (_call, branch) => (this.heads.delete(branch) ? { status: 204 } : failure(422, 'Reference does not exist')),
    ],
    ['GET', /^\/issues\/(\d+)\/comments$/, (call, n) => this.page(call, this.pull(n).comments.map(commentJson), 30)],
    [
      'POST',
      /^\/issues\/(\d+)\/comments$/,
      ({ body }, n) => ({ status: 201, body: commentJson(this.addComment(this.pull(n), body.body, 'slipway')) }),
    ],
    [
      'PATCH',
      /^\/issues\/comments\/(\d+)$/,
      ({ body }, id) => {
        const comment = this.pulls.flatMap(({ comments }) => comments).find((one) => one.id === Number(id));
        return comment ? { status: 200, body: commentJson(Object.assign(comment, body)) } : NOT_FOUND;
      },
    ],
    [
      'GET',
      /^\/commits\/(\w+)\/statuses$/,
      (call, sha) => {
        const statuses = this.setStatuses.filter(({ commit }) => commit === sha).reverse();
        return this.page(
          call,
          statuses.map(({ url, ...status }) => ({ ...status, target_url: url })),
          30,
        );
      },
    ],
    ['POST', /^\/statuses\/(\w+)$/, (call, sha) => this.createStatus(call, sha)],
  ];
}
