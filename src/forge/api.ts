// The API of one repository: JSON calls with its credentials, lists in pages, and errors in words.
import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { Outage } from '../domain/common/errors.js';
import { parseJson } from '../domain/common/json.js';
import type { PasswordLogin } from '../git/credentials.js';
import { retryUnknownToken } from '../git/github-app.js';
import type { Connection, Request } from './connection.js';
import { ForgeDenial, ForgeUnavailable, ignoring } from './errors.js';
import type { Reply } from './reply.js';

const MAX_PAGES = 50;
const MAX_MESSAGE_LENGTH = 500;

export type Query = Record<string, string | number>;

type WriteOptions = Pick<Request, 'skipsQueue'>;

export interface ApiOptions {
  connection: Connection;
  /** The repository's own route, to which a path is added. A path may also be a whole URL of the same API. */
  route: string;
  login: () => Promise<PasswordLogin>;
  headersFor: (login: PasswordLogin) => Record<string, string>;
  /** The setting that a denial names. */
  credentialSetting: () => string;
}

export class ForgeApi {
  readonly root: string;

  constructor(private readonly options: ApiOptions) {
    this.root = options.connection.api;
  }

  async get<T>(path: string, schema: z.ZodType<T>, query: Query = {}): Promise<T> {
    return this.parse(await this.send('GET', this.url(path, query)), schema);
  }

  async exists(path: string): Promise<boolean> {
    return (await this.send('GET', this.url(path)).catch(ignoring(404))) !== undefined;
  }

  /** Every page of a list. */
  async list<T>(path: string, item: z.ZodType<T>, query: Query = {}): Promise<T[]> {
    const items: T[] = [];
    let url: URL | undefined = this.url(path, query);
    for (let pages = 1; url; pages++) {
      if (pages > MAX_PAGES) throw new Outage('git-rejected', `${this.root} has over ${MAX_PAGES} pages of ${path}.`);
      const reply = await this.send('GET', url);
      const page = this.parse(reply, z.array(item));
      items.push(...page);
      url = page.length > 0 ? nextPage(url, reply, page.length, items.length) : undefined;
    }
    return items;
  }

  async write(
    method: 'POST' | 'PUT' | 'PATCH' | 'DELETE',
    path: string,
    body?: object,
    options?: WriteOptions,
  ): Promise<void> {
    await this.send(method, this.url(path), body, options);
  }

  async post<T>(path: string, body: object, schema: z.ZodType<T>, options?: WriteOptions): Promise<T> {
    return this.parse(await this.send('POST', this.url(path), body, options), schema);
  }

  private url(path: string, query: Query = {}): URL {
    const url = new URL(URL.canParse(path) ? path : this.root + this.options.route + path);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, `${value}`);
    return url;
  }

  /** Throws unless the reply is a success. */
  private async send(method: string, url: URL, body?: object, options?: WriteOptions): Promise<Reply> {
    const { reply, secrets } = await retryUnknownToken(async () => {
      const login = await this.options.login();
      const headers = { 'user-agent': 'slipway', 'content-type': 'application/json', ...this.headersFor(login) };
      const reply = await this.options.connection.send({
        method,
        url,
        headers,
        body: JSON.stringify(body),
        ...options,
      });
      const secrets = [login.password, this.headersFor(login).authorization?.split(' ')[1]];
      const isUnknown = reply.status === 401 || (reply.status === 404 && login.appToken?.isNew());
      return { result: { reply, secrets }, unknownToken: isUnknown ? login.appToken : undefined };
    });
    if (reply.status < 300) return reply;

    // A server or proxy may quote the request's headers.
    const safe = secrets.reduce<string>(
      (text, secret) => (secret ? text.replaceAll(secret, '***') : text),
      wordsOf(reply),
    );
    const words = safe
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim()
      .slice(0, MAX_MESSAGE_LENGTH);
    const message = `${url.origin} answered ${reply.status} to ${method} ${url.pathname}: ${words}`;
    if (reply.status >= 500) throw new ForgeUnavailable(message);
    throw new ForgeDenial(reply.status, words, message + this.adviceFor(reply.status));
  }

  private headersFor(login: PasswordLogin): Record<string, string> {
    if (/[^ -~]/.test(login.password))
      throw new Outage('git-rejected', `The API needs a token of one line: check ${this.options.credentialSetting()}.`);
    return this.options.headersFor(login);
  }

  private adviceFor(status: number): string {
    const setting = this.options.credentialSetting();
    if (status < 400) return ' (set forge.api, or the repoURL, to the present address)';
    if (status === 401 || status === 403) return ` (check ${setting}, and its rights)`;
    return status === 404 ? ` (check forge.type and forge.api, and that ${setting} may use this repository)` : '';
  }

  /** What is not the API's answer may be a page that a proxy shows during an outage. */
  private parse<T>({ text }: Reply, schema: z.ZodType<T>): T {
    const parsed = schema.safeParse(parseJson(text));
    if (parsed.success) return parsed.data;
    const field = parsed.error.issues[0]?.path.join('.');
    const detail = field ? ` (at ${field})` : '';
    throw new ForgeUnavailable(`${this.root} did not answer as its API does${detail}: check forge.type and forge.api.`);
  }
}

/** A branch's name as part of a route, with its slashes. */
export const inRoute = (branch: string): string => branch.split('/').map(encodeURIComponent).join('/');

/**
 * Only the query of a `Link` is used. That keeps the token on this API, and works where a forge behind a proxy names
 * its public address. Some of Gitea's lists have only a total. A full page keeps its ETag when another comes to follow
 * it, so its cached `Link` may be out of date.
 */
function nextPage(url: URL, { headers }: Reply, pageLength: number, itemsSoFar: number): URL | undefined {
  const next = new URL(url);
  const [, query] = /<[^<>?]*(\?[^<>]*)>;\s*rel="next"/.exec(headers.get('link') ?? '') ?? [];
  const isFull = pageLength === Number(url.searchParams.get('per_page'));
  if (query) next.search = query;
  else if (isFull || (!headers.has('link') && itemsSoFar < Number(headers.get('x-total-count'))))
    next.searchParams.set('page', `${Number(url.searchParams.get('page') ?? 1) + 1}`);
  else return undefined;
  return next;
}

/** GitLab's `message` may be a list or a mapping, and GitHub puts the cause of a 422 in `errors`. */
function wordsOf({ status, headers, text }: Reply): string {
  const location = headers.get('location')?.split('?')[0];
  if (status < 400 && location) return `it redirects to ${location}`;
  const body = z.record(z.string(), z.unknown()).safeParse(parseJson(text)).data ?? {};
  const details = z.array(z.object({ message: z.string() })).safeParse(body.errors).data ?? [];
  const parts = [body.message, body.error, body.error_description, ...details.map(({ message }) => message)];
  const words = parts.filter(Boolean).map((part) => (typeof part === 'string' ? part : JSON.stringify(part)));
  return words.join(': ') || (STATUS_CODES[status] ?? '');
}
