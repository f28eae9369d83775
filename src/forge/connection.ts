// Requests that share a rate limit, and are down together: those of one entry of `repositories`, or of one GitHub App.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Response } from 'undici';
import { withAnySignal } from '../async.js';
import { backoff, formatDuration, HOUR, SECOND } from '../domain/common/duration.js';
import { type Fetch, fetchFailureOf, readBody } from '../net/fetch.js';
import { ForgeUnavailable } from './errors.js';
import { rateLimitPause, type Reply, retryAfter } from './reply.js';
import type { WriteQueue } from './write-queue.js';

const REQUEST_TIMEOUT = 30 * SECOND;
const MAX_CONCURRENT_REQUESTS = 8;
const MAX_REDIRECTS = 3;
const MAX_ANSWER_MEGABYTES = 32;
const MAX_CACHED_CHARACTERS = 16 * 2 ** 20;
const MAX_OUTAGE_PAUSE = 30 * SECOND;
/** Every forge's limit starts afresh within an hour. */
const MAX_RATE_LIMIT_PAUSE = HOUR;
/** A 500 is not among them, since it may concern one route alone. */
const OUTAGE_CODES = [408, 502, 503, 504];

export interface Request {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
  /** For one that must not wait behind other requests. */
  skipsQueue?: boolean;
}

export class Connection {
  private readonly limit = pLimit(MAX_CONCURRENT_REQUESTS);
  /** The last reply with an ETag, by URL. */
  private readonly cache = new LRUCache<string, Reply>({
    maxSize: MAX_CACHED_CHARACTERS,
    sizeCalculation: ({ text }, url) => text.length + url.length,
  });
  private pause?: { until: number; reason: string };
  private outages = 0;

  constructor(
    /** The root of the API. */
    readonly api: string,
    private readonly fetch: Fetch,
    private readonly closing?: AbortSignal,
    private readonly writes?: WriteQueue,
  ) {}

  /** Throws `ForgeUnavailable` for an outage or a rate limit, and from then on at once, until the pause is over. */
  async send(request: Request): Promise<Reply> {
    this.throwIfPaused();
    if (request.skipsQueue) {
      this.writes?.noteWrite();
      return this.sendNow(request);
    }
    if (request.method !== 'GET') await this.writes?.waitForTurn();
    return this.limit(() => this.sendNow(request));
  }

  private async sendNow(request: Request): Promise<Reply> {
    this.throwIfPaused();
    const reply = await this.sendConditionally(request).catch((error: unknown) => {
      throw error instanceof ForgeUnavailable ? error : this.onOutage(`did not answer (${failureOf(error)})`);
    });
    const rateLimitMs = rateLimitPause(reply, Date.now());
    if (rateLimitMs !== undefined) throw this.pauseFor(rateLimitMs, "has reached slipway's rate limit");
    if (OUTAGE_CODES.includes(reply.status)) throw this.onOutage(`answered ${reply.status}`, reply);
    this.outages = 0;
    return reply;
  }

  private throwIfPaused(): void {
    if (this.isPaused()) throw this.pausedError();
  }

  private isPaused(): boolean {
    return this.pause !== undefined && this.pause.until > Date.now();
  }

  private onOutage(reason: string, reply?: Reply): ForgeUnavailable {
    // Requests that fail together count as one.
    if (!this.isPaused()) this.outages++;
    const askedMs = reply && retryAfter(reply.headers, Date.now());
    return this.pauseFor(askedMs ?? backoff(this.outages, SECOND, MAX_OUTAGE_PAUSE, Math.random()), reason);
  }

  private pauseFor(milliseconds: number, reason: string): ForgeUnavailable {
    const until = Date.now() + Math.min(MAX_RATE_LIMIT_PAUSE, Math.max(SECOND / 2, milliseconds));
    if (until > (this.pause?.until ?? 0)) this.pause = { until, reason };
    return this.pausedError();
  }

  private pausedError(): ForgeUnavailable {
    const leftMs = Math.max(1, Math.ceil((this.pause?.until ?? 0) - Date.now()));
    const wait = formatDuration(Math.ceil(leftMs / SECOND) * SECOND);
    return new ForgeUnavailable(`${this.api} ${this.pause?.reason}, and is not asked again for ${wait}.`, leftMs);
  }

  private async sendConditionally(request: Request): Promise<Reply> {
    if (request.method !== 'GET') return this.exchange(request);
    const cached = this.cache.get(request.url.href);
    const etag = cached?.headers.get('etag');
    const reply = await this.exchange(
      etag ? { ...request, headers: { ...request.headers, 'if-none-match': etag } } : request,
    );
    if (cached && reply.status === 304) return cached;
    if (reply.status === 200 && reply.headers.has('etag')) this.cache.set(request.url.href, reply);
    return reply;
  }

  /** Follows the redirect of a renamed repository, but never to another origin: the headers hold the token. */
  private async exchange(request: Request, redirects = 0): Promise<Reply> {
    const { url, method, headers, body } = request;
    const timeout = AbortSignal.timeout(REQUEST_TIMEOUT);
    let reply: Reply;
    try {
      reply = await withAnySignal(this.closing ? [timeout, this.closing] : [timeout], async (signal) => {
        const response = await this.fetch(url, { method, headers, body, signal, redirect: 'manual' });
        return { status: response.status, headers: response.headers, text: await this.readText(response) };
      });
    } catch (error) {
      throw timeout.aborted ? timeout.reason : error;
    }
    const target = redirectTarget(request, reply);
    const isFollowed = target?.origin === url.origin && redirects < MAX_REDIRECTS;
    return isFollowed ? this.exchange({ ...request, url: target }, redirects + 1) : reply;
  }

  private async readText(response: Response): Promise<string> {
    const tooLarge = (): Error =>
      new ForgeUnavailable(`${this.api} sent an answer of over ${MAX_ANSWER_MEGABYTES} MB.`);
    return (await readBody(response, MAX_ANSWER_MEGABYTES, tooLarge)).toString();
  }
}

/** Only 307 and 308 keep the method of a write. */
function redirectTarget({ method, url }: Request, { status, headers }: Reply): URL | undefined {
  const codes = method === 'GET' ? [301, 302, 307, 308] : [307, 308];
  const location = headers.get('location');
  return codes.includes(status) && location && URL.canParse(location, url.href) ? new URL(location, url) : undefined;
}

/** Never the error's own message, which may quote a header. */
function failureOf(error: unknown): string {
  const isTimeout = error instanceof Error && error.name === 'TimeoutError';
  return isTimeout ? `silent for ${formatDuration(REQUEST_TIMEOUT)}` : (fetchFailureOf(error) ?? 'the request failed');
}
