// JSON calls and line streams to one server, such as the Kubernetes API or Argo CD's.
import { STATUS_CODES } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import type { Dispatcher } from 'undici';
import { retry } from '../async.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import { basicAuthorization, CONNECT_TIMEOUT_MS, createDispatcher, type TlsOptions } from './dispatcher.js';
import { ConnectionError, hasCode, HttpError, systemCodeOf } from './errors.js';
import { bareHost, type Proxy, proxyAdvice } from './proxy.js';

export const CALL_TIMEOUT_MS = 10 * SECOND;
const MAX_ANSWER_MEGABYTES = 256;
const MAX_ERROR_BODY_LENGTH = 2 ** 16;
const MAX_ERROR_MESSAGE_LENGTH = 1000;
/** What a kept-alive connection gives if the server closes it just as it is used again. */
const CLOSED_CONNECTION_CODES = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];

export type Query = Record<string, string | number | boolean | undefined>;

export interface Call {
  method?: Dispatcher.HttpMethod;
  query?: Query;
  headers?: Record<string, string>;
  body?: string;
  /** For the whole of a call; for a stream, the longest silence. */
  timeoutMs?: number;
  /** For a stream whose headers may take longer than `timeoutMs`. */
  headersTimeoutMs?: number;
  signal?: AbortSignal;
}

export interface Credentials {
  headers?: Record<string, string>;
  tls?: TlsOptions;
  /** Set if they come from a cache. After a 401 it is called, and the request is sent once more with new ones. */
  discard?: () => void;
}

export interface HttpClientOptions {
  /** What messages call the server. */
  name: string;
  /** May have a path prefix. */
  url: string;
  /** Asked for each request, since credentials rotate. */
  credentials: () => Promise<Credentials>;
  proxy?: Proxy;
}

type Body = Dispatcher.ResponseData['body'];

/** Every call is bounded in time and size, follows no redirect, and throws an `HttpError` or a `ConnectionError`. */
export class HttpClient {
  private readonly name: string;
  private readonly proxyAdvice: string;
  private pool?: { tls?: TlsOptions; dispatcher: Dispatcher };

  constructor(private readonly options: HttpClientOptions) {
    this.name = options.name;
    this.proxyAdvice = proxyAdvice(options.proxy, bareHost(new URL(options.url)));
  }

  async json<T>(path: string, call: Call = {}): Promise<T> {
    const text = await this.text(path, call);
    try {
      return JSON.parse(text) as T;
    } catch {
      const message = `${this.name} did not answer ${path} with JSON: check its address.${this.proxyAdvice}`;
      throw new ConnectionError('failed', message);
    }
  }

  async text(path: string, call: Call = {}): Promise<string> {
    let text = '';
    await this.exchange(path, call, (chunk) => (text = this.checkSize(text + chunk)));
    return text;
  }

  /** Resolves when the server ends the stream. What `onLine` throws ends it too. */
  async stream(path: string, call: Call, onLine: (line: string) => void, onOpen = (): void => {}): Promise<void> {
    let unfinishedLine = '';
    const onChunk = (chunk: string): void => {
      const lines = chunk.split('\n');
      lines[0] = this.checkSize(unfinishedLine + lines[0]);
      unfinishedLine = lines.pop() ?? '';
      for (const line of lines) if (line.trim()) onLine(line);
    };
    await this.exchange(path, call, onChunk, onOpen);
    onChunk('\n');
  }

  private checkSize(text: string): string {
    if (text.length <= MAX_ANSWER_MEGABYTES * 2 ** 20) return text;
    throw new ConnectionError('failed', `${this.name} sent an answer of over ${MAX_ANSWER_MEGABYTES} MB.`);
  }

  /** One request and its answer, under one timer. For a stream, which has `onOpen`, each chunk restarts the timer. */
  private async exchange(
    path: string,
    call: Call,
    onChunk: (chunk: string) => void,
    onOpen?: () => void,
  ): Promise<void> {
    const { timeoutMs = CALL_TIMEOUT_MS, headersTimeoutMs = timeoutMs } = call;
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    let timer = setTimeout(abort, headersTimeoutMs);
    call.signal?.addEventListener('abort', abort);
    let body: Body | undefined;
    try {
      call.signal?.throwIfAborted();
      body = await this.open(path, call, controller.signal);
      if (onOpen) {
        clearTimeout(timer);
        timer = setTimeout(abort, timeoutMs);
        onOpen();
      }
      for await (const chunk of body) {
        if (onOpen) timer.refresh();
        onChunk(chunk as string);
      }
    } catch (error) {
      if (call.signal?.aborted) throw new ConnectionError('failed', `A call to ${this.name} was cancelled.`);
      if (error instanceof HttpError || error instanceof ConnectionError) throw error;
      if (controller.signal.aborted) throw this.silence(body ? timeoutMs : headersTimeoutMs);
      throw this.connectionFailure(error, body !== undefined);
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener('abort', abort);
    }
  }

  /** The body of a successful answer. */
  private open(path: string, call: Call, signal: AbortSignal): Promise<Body> {
    const { method = 'GET' } = call;
    let credentials: Credentials | undefined;
    const attempt = async (): Promise<Body> => {
      credentials = await this.credentials(signal);
      // undici does not heed the signal while it is still connecting.
      return unlessAborted(this.send(path, call, credentials, signal), signal);
    };
    const isWorthRepeating = ({ error }: { error: Error }): boolean => {
      if (hasCode(error, 401)) return credentials?.discard !== undefined;
      return method === 'GET' && CLOSED_CONNECTION_CODES.includes(systemCodeOf(error) ?? '');
    };
    return retry(attempt, { retries: 1, minTimeout: 0, shouldRetry: isWorthRepeating });
  }

  private async credentials(signal: AbortSignal): Promise<Credentials> {
    try {
      return await unlessAborted(this.options.credentials(), signal);
    } catch (error) {
      const cause = signal.aborted ? 'They did not come in time.' : messageOf(error);
      throw new ConnectionError('failed', `There are no credentials for ${this.name}. ${cause}`);
    }
  }

  private async send(path: string, call: Call, credentials: Credentials, signal: AbortSignal): Promise<Body> {
    const { method = 'GET', query = {}, body } = call;
    const url = new URL(this.options.url + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const headers = lowerCaseKeys({
      'user-agent': 'slipway',
      'content-type': 'application/json',
      ...credentials.headers,
      ...call.headers,
    });
    const request = { origin: url.origin, path: url.pathname + url.search, method, headers, body, signal };
    const response = await this.dispatcherFor(credentials.tls).request(request);
    response.body.setEncoding('utf8');
    const code = response.statusCode;
    if (code < 300) return response.body;

    if (code === 401) credentials.discard?.();
    const reason = this.withoutSecrets(await this.reasonOf(response), headers.authorization);
    throw new HttpError(code, `${this.name} answered ${code} to ${method} ${path}: ${oneLine(reason)}`);
  }

  /** A connection keeps the certificates that it was made with, so new ones need a new pool. */
  private dispatcherFor(tls: TlsOptions | undefined): Dispatcher {
    if (!this.pool || !isDeepStrictEqual(tls, this.pool.tls)) {
      void this.pool?.dispatcher.close();
      this.pool = { tls, dispatcher: createDispatcher(this.options.proxy, tls) };
    }
    return this.pool.dispatcher;
  }

  /** The server's own words for a failure. An answer without any may come from the proxy. */
  private async reasonOf({ statusCode, headers, body }: Dispatcher.ResponseData): Promise<string> {
    let text = '';
    for await (const chunk of body) {
      text += chunk as string;
      if (text.length > MAX_ERROR_BODY_LENGTH) break;
    }
    const redirect = headers.location?.toString().split('?')[0];
    const serverMessage = redirect ? undefined : messageIn(text);
    if (serverMessage !== undefined) return serverMessage;
    const reason = redirect ? `it redirects to ${redirect}` : (STATUS_CODES[statusCode] ?? '');
    return this.proxyAdvice ? `${reason}.${this.proxyAdvice}` : reason;
  }

  /** A server or proxy may quote the request's headers in its answer. */
  private withoutSecrets(text: string, authorization: string | undefined): string {
    const { login } = this.options.proxy ?? {};
    const tokens = [authorization, login && basicAuthorization(login)].map((header) => header?.split(' ')[1]);
    return [...tokens, login?.password].reduce<string>(
      (safe, secret) => (secret ? safe.replaceAll(secret, '***') : safe),
      text,
    );
  }

  private silence(timeoutMs: number): ConnectionError {
    const message = `${this.name} has not answered within ${formatDuration(timeoutMs)}.${this.proxyAdvice}`;
    return new ConnectionError('silent', message);
  }

  private connectionFailure(error: unknown, wasOpen: boolean): ConnectionError {
    const code = systemCodeOf(error);
    if (code === 'UND_ERR_CONNECT_TIMEOUT') return this.silence(CONNECT_TIMEOUT_MS);
    // The error for a host with several addresses has no message.
    const cause = messageOf(error) || code;
    if (wasOpen)
      return new ConnectionError('cut', `The connection to ${this.name} broke: ${cause}.${this.proxyAdvice}`);
    return new ConnectionError('failed', `${this.name} cannot be reached: ${cause}.${this.proxyAdvice}`);
  }
}

/** Rejects once `signal` fires. The work itself goes on. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason);
    signal.addEventListener('abort', () => reject(signal.reason));
    work.then(resolve, reject);
  });
}

function lowerCaseKeys(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').slice(0, MAX_ERROR_MESSAGE_LENGTH);
}

/** Of a Kubernetes Status, an Argo CD error, or such an error as a server-sent event. */
function messageIn(body: string): string | undefined {
  try {
    const { message, error } = JSON.parse(body.replace(/^data:/, '')) as {
      message?: unknown;
      error?: { message?: unknown };
    };
    return [message, error?.message].find((text) => typeof text === 'string');
  } catch {
    return undefined;
  }
}
