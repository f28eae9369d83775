// GitLab's REST API, version 4, installed under /gitlab, for the project acme/team/shop.
import { type Answer, type Call, type Comment, type Pull, type Route, StandIn } from './stand-in.js';

const PROJECT_ID = 5;
const failure = (status: number, message: unknown): Answer => ({ status, body: { message } });
const noteJson = ({ id, body, author }: Comment) => ({ id, body, author: { username: author } });

export class GitLabStandIn extends StandIn {
  hasMergeTrains = false;
  isMaintainer = true;
  /** The quick actions that a description or a note has run. */
  readonly commands: string[] = [];

  get url(): string {
    return `${this.origin}/gitlab/acme/team/shop.git`;
  }

  get forge(): object {
    return { type: 'gitlab', api: `${this.origin}/gitlab/api/v4` };
  }

  rateLimited(seconds: number): Answer {
    const headers = { 'retry-after': `${seconds}`, 'ratelimit-remaining': '0', 'content-type': 'text/plain' };
    return { status: 429, body: 'Retry later\n', headers };
  }

  protected answer(call: Call): Answer | Promise<Answer> {
    if (call.headers.authorization !== `Bearer ${this.token}`) return failure(401, '401 Unauthorized');
    const [, rest] = /^\/gitlab\/api\/v4\/projects\/acme%2Fteam%2Fshop(.*)$/.exec(call.url.pathname) ?? [];
    if (rest === undefined) return failure(404, '404 Project Not Found');
    return this.route(this.routes, call, rest) ?? { status: 404, body: { error: '404 Not Found' } };
  }

  /** The first obstacle. A missing approval comes before a conflict. */
  private mergeStatus(pull: Pull): string {
    const { hasConflict, isBehind, lacksApproval, lacksCheck } = this.obstacles(pull);
    if (pull.state !== 'open') return 'not_open';
    if (lacksApproval) return 'not_approved';
    if (lacksCheck) return 'ci_must_pass';
    if (hasConflict) return 'conflict';
    return isBehind ? 'need_rebase' : 'mergeable';
  }

  private json(pull: Pull): object {
    const { number, state, merge, isChecked } = pull;
    // A squash is merged by fast-forward here, and so gets no merge commit.
    return {
      id: 1000 + number,
      iid: number,
      author: { username: 'slipway' },
      state: state === 'open' ? 'opened' : state,
      web_url: `${this.origin}/gitlab/acme/team/shop/-/merge_requests/${number}`,
      updated_at: new Date(pull.updatedAt).toISOString(),
      source_branch: pull.branch,
      target_branch: 'main',
      source_project_id: PROJECT_ID,
      target_project_id: PROJECT_ID,
      sha: pull.head,
      detailed_merge_status: isChecked || state !== 'open' ? this.mergeStatus(pull) : 'checking',
      has_conflicts: isChecked && state === 'open' && this.obstacles(pull).hasConflict,
      merge_commit_sha: merge && !merge.isSquash ? merge.commit : null,
      squash_commit_sha: merge?.isSquash ? merge.commit : null,
      merge_user: merge ? { username: merge.by } : null,
      merged_at: merge?.at ?? null,
    };
  }

  private show(pull: Pull | undefined): Answer {
    if (!pull) return failure(404, '404 Not found');
    const body = this.json(pull);
    pull.isChecked = true;
    return { status: 200, body };
  }

  private list(call: Call): Answer {
    const { source_branch: branch, target_branch: base = 'main', order_by } = Object.fromEntries(call.url.searchParams);
    const pulls = this.pulls
      .filter((pull) => base === 'main' && (!branch || pull.branch === branch))
      .sort((one, other) => (order_by === 'updated_at' ? other.updatedAt - one.updatedAt : other.number - one.number));
    return this.page(
      call,
      pulls.map((pull) => this.json(pull)),
      20,
    );
  }

  private runCommands(text: string): string {
    this.commands.push(...(text.match(/^\/\w+/gm) ?? []));
    return text.replace(/^\/\w+.*$/gm, '').trim();
  }

  private create({ body: { source_branch: source, description } }: Call): Answer {
    const other = this.pulls.find(({ branch, state }) => branch === source && state === 'open');
    if (other)
      return failure(409, [`Another open merge request already exists for this source branch: !${other.number}`]);
    const pull = this.addPull(source, this.runCommands(description));
    return { status: 201, body: { ...this.json(pull), detailed_merge_status: 'preparing' } };
  }

  private tryMerge({ body }: Call, pull: Pull): Answer {
    if (body.sha && body.sha !== pull.head)
      return failure(409, `SHA does not match HEAD of source branch: ${pull.head}`);
    if (this.mergeStatus(pull) !== 'mergeable') return failure(405, '405 Method Not Allowed');
    if (this.isSquashOnly && !body.squash) return failure(422, 'Branch cannot be merged');
    this.mergePull(pull, 'slipway', body.squash ? body.squash_commit_message : body.merge_commit_message, body.squash);
    return { status: 200, body: this.json(pull) };
  }

  private approvals({ reviews }: Pull): Answer {
    const approvers = new Set<string>();
    for (const { user, state } of reviews) {
      if (state === 'APPROVED') approvers.add(user);
      else if (state !== 'COMMENTED') approvers.delete(user);
    }
    return { status: 200, body: { approved_by: [...approvers].map((username) => ({ user: { username } })) } };
  }

  private statusesOf(commit: string, name: string | null) {
    return this.setStatuses.filter((status) => status.commit === commit && (!name || status.context === name));
  }

  private createStatus({ body: { name, state, description, target_url } }: Call, commit: string): Answer {
    if (!['pending', 'running', 'success', 'failed', 'canceled', 'skipped'].includes(state))
      return { status: 400, body: { error: 'state does not have a valid value' } };
    if ([...description].length > 255)
      return failure(400, { description: ['is too long (maximum is 255 characters)'] });
    if (state === 'pending' && this.statusesOf(commit, name).at(-1)?.state === 'pending')
      return failure(400, 'Cannot transition status via :enqueue from :pending');
    this.addStatus(commit, name, state, description, target_url);
    return { status: 201, body: {} };
  }

  private project(): Answer {
    const trains = { merge_pipelines_enabled: this.hasMergeTrains, merge_trains_enabled: this.hasMergeTrains };
    return {
      status: 200,
      body: { id: PROJECT_ID, squash_option: this.isSquashOnly ? 'always' : 'default_off', ...trains },
    };
  }

  private pushRule(): Answer {
    if (!this.isMaintainer) return failure(403, '403 Forbidden');
    return { status: 200, body: this.needsSignatures ? { id: 1, reject_unsigned_commits: true } : null };
  }

  private readonly routes: Route[] = [
    ['GET', /^$/, () => this.project()],
    ['GET', /^\/push_rule$/, () => this.pushRule()],
    [
      'GET',
      /^\/repository\/branches\/main$/,
      () => ({ status: 200, body: { protected: Boolean(this.rule), can_push: !this.rule, commit: this.main.at(-1) } }),
    ],
    [
      'DELETE',
      /^\/repository\/branches\/([^/]+)$/,
      (_call, branch) => (this.heads.delete(branch) ? { status: 204 } : failure(404, '404 Branch Not Found')),
    ],
    [
      'GET',
      /^\/repository\/branches\/([^/]+)$/,
      (_call, name) => (this.heads.has(name) ? { status: 200, body: { name } } : failure(404, '404 Branch Not Found')),
    ],
    ['GET', /^\/merge_requests$/, (call) => this.list(call)],
    ['POST', /^\/merge_requests$/, (call) => this.create(call)],
    ['GET', /^\/merge_requests\/(\d+)$/, (_call, n) => this.show(this.pull(n))],
    [
      'PUT',
      /^\/merge_requests\/(\d+)$/,
      async ({ body }, n) => {
        if (body.state_event === 'close' && this.pull(n).state === 'open') await this.close(Number(n));
        return this.show(this.pull(n));
      },
    ],
    ['PUT', /^\/merge_requests\/(\d+)\/merge$/, (call, n) => this.tryMerge(call, this.pull(n))],
    ['GET', /^\/merge_requests\/(\d+)\/approvals$/, (_call, n) => this.approvals(this.pull(n))],
    [
      'GET',
      /^\/merge_requests\/(\d+)\/notes$/,
      (call, n) => this.page(call, this.pull(n).comments.toReversed().map(noteJson), 20),
    ],
    [
      'POST',
      /^\/merge_requests\/(\d+)\/notes$/,
      ({ body }, n) => ({
        status: 201,
        body: noteJson(this.addComment(this.pull(n), this.runCommands(body.body), 'slipway')),
      }),
    ],
    [
      'PUT',
      /^\/merge_requests\/(\d+)\/notes\/(\d+)$/,
      ({ body }, n, id) => {
        const note = this.pull(n).comments.find((one) => one.id === Number(id));
        return note
          ? { status: 200, body: noteJson(Object.assign(note, { body: this.runCommands(body.body) })) }
          : failure(404, '404 Not found');
      },
    ],
    [
      'GET',
      /^\/repository\/commits\/(\w+)\/statuses$/,
      (call, sha) => {
        const statuses = this.statusesOf(sha, call.url.searchParams.get('name'));
        return this.page(
          call,
          statuses.map(({ id, context, state, description, url }) => ({
            id,
            name: context,
            status: state,
            description,
            target_url: url,
          })),
          20,
        );
      },
    ],
    ['POST', /^\/statuses\/(\w+)$/, (call, sha) => this.createStatus(call, sha)],
  ];
}
