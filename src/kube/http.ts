// JSON calls and line streams over node:http, for the Kubernetes API and Argo CD's alike.
import http from 'node:http';
import https from 'node:https';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';

export const CALL_TIMEOUT = 10 * SECOND;
const IDLE_SOCKET_TIMEOUT = 30 * SECOND;
const MAX_ANSWER_MEGABYTES = 256;

/** The server answered with this status code. */
export class HttpError extends Error {
  override readonly name = 'HttpError';
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

/** No whole answer came: the connection could not be made, went quiet, or was cut after the answer began. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';
  constructor(
    readonly kind: 'failed' | 'silent' | 'cut',
    message: string,
  ) {
    super(message);
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is HttpError {
  return error instanceof HttpError && codes.includes(error.code);
}

export type Query = Record<string, string | number | boolean | undefined>;

export interface Call {
  method?: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  query?: Query;
  headers?: Record<string, string>;
  body?: unknown;
  /** For the whole of a call; for a stream, the longest silence. */
  timeout?: number;
  /** For a stream whose headers may take longer than `timeout`. */
  openTimeout?: number;
  signal?: AbortSignal;
}

/** What to connect with. Asked for at each call, since credentials rotate. */
export type Credentials = () => Promise<https.RequestOptions & { headers?: http.OutgoingHttpHeaders }>;

export class HttpClient {
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;

  /** `name` is the server as messages call it. `url` may have a path prefix. */
  constructor(
    private readonly name: string,
    private readonly url: string,
    private readonly credentials: Credentials,
  ) {
    this.transport = url.startsWith('https:') ? https : http;
    this.agent = new this.transport.Agent({ keepAlive: true, timeout: IDLE_SOCKET_TIMEOUT });
  }

  async json<T>(path: string, call: Call = {}): Promise<T> {
    const text = await this.text(path, call);
    try {
      return JSON.parse(text) as T;
    } catch {
      throw new ConnectionError('failed', `${this.name} did not answer ${path} with JSON: check its address.`);
    }
  }

  async text(path: string, call: Call = {}): Promise<string> {
    let text = '';
    await this.exchange(path, call, (chunk) => (text = this.bounded(text + chunk)));
    return text;
  }

  /** Resolves when the server ends the stream. What `onLine` throws ends it too. */
  async stream(path: string, call: Call, onLine: (line: string) => void, onOpen = (): void => {}): Promise<void> {
    let partial = '';
    const onChunk = (chunk: string): void => {
      const lines = chunk.split('\n');
      lines[0] = this.bounded(partial + lines[0]);
      partial = lines.pop() ?? '';
      for (const line of lines) if (line.trim()) onLine(line);
    };
    await this.exchange(path, call, onChunk, onOpen);
    onChunk('\n');
  }

  private bounded(text: string): string {
    if (text.length <= MAX_ANSWER_MEGABYTES * 2 ** 20) return text;
    throw new ConnectionError('failed', `${this.name} sent an answer of over ${MAX_ANSWER_MEGABYTES} MB.`);
  }

  /** With `onOpen` it is a stream, whose timer restarts at each sign of life. */
  private async exchange(
    path: string,
    call: Call,
    onChunk: (chunk: string) => void,
    onOpen?: () => void,
  ): Promise<void> {
    const { timeout = CALL_TIMEOUT, openTimeout = timeout } = call;
    const ending = new AbortController();
    const end = (): void => ending.abort();
    let timer = setTimeout(end, openTimeout);
    call.signal?.addEventListener('abort', end);
    let opened = false;
    try {
      call.signal?.throwIfAborted();
      const response = await this.open(path, call, ending.signal);
      opened = true;
      if (onOpen) {
        clearTimeout(timer);
        timer = setTimeout(end, timeout);
        onOpen();
      }
      for await (const chunk of response) {
        if (onOpen) timer.refresh();
        onChunk(chunk as string);
      }
    } catch (error) {
      if (error instanceof HttpError || error instanceof ConnectionError) throw error;
      if (call.signal?.aborted) throw new ConnectionError('failed', `A call to ${this.name} was called off.`);
      if (ending.signal.aborted)
        throw new ConnectionError(
          'silent',
          `${this.name} has not answered for ${formatDuration(opened ? timeout : openTimeout)}.`,
        );
      const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
      if (opened) throw new ConnectionError('cut', `The connection to ${this.name} broke: ${cause}.`);
      throw new ConnectionError('failed', `${this.name} cannot be reached: ${cause}.`);
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener('abort', end);
    }
  }

  private async open(path: string, call: Call, signal: AbortSignal): Promise<http.IncomingMessage> {
    const { method = 'GET', query = {}, body } = call;
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    // A kubeconfig's credential plugin is a program, and may hang.
    const options = await new Promise<Awaited<ReturnType<Credentials>>>((resolve, reject) => {
      signal.addEventListener('abort', reject);
      this.credentials().then(resolve, reject);
    });
    const headers = {
      'user-agent': 'slipway',
      'content-type': 'application/json',
      ...options.headers,
      ...call.headers,
    };
    const send = (): Promise<http.IncomingMessage> =>
      new Promise((resolve, reject) => {
        let answered = false;
        const request = this.transport.request(url, { agent: this.agent, ...options, method, headers, signal });
        request.on('response', (response) => {
          answered = true;
          resolve(response.setEncoding('utf8'));
        });
        request.on('error', (error: NodeJS.ErrnoException) => {
          // The server may close a kept-alive connection just as it is used again.
          if (!answered && request.reusedSocket && error.code === 'ECONNRESET' && method === 'GET') resolve(send());
          else reject(error);
        });
        request.end(body === undefined ? undefined : JSON.stringify(body));
      });
    const response = await send();
    const code = response.statusCode ?? 0;
    if (code < 300) return response;
    const words = await complaintOf(response, options.headers?.Authorization?.toString().split(' ')[1]);
    throw new HttpError(code, `${this.name} answered ${code} to ${method} ${path}: ${words}`);
  }
}

/** The server's own words, on one line, without the credential that a proxy might echo. */
async function complaintOf(response: http.IncomingMessage, credential: string | undefined): Promise<string> {
  let body = '';
  for await (const chunk of response) if ((body += chunk as string).length > 2 ** 16) break;
  const redirect = response.headers.location?.split('?')[0];
  const words = redirect ? `it redirects to ${redirect}` : (messageIn(body) ?? response.statusMessage ?? '');
  return (credential ? words.replaceAll(credential, '***') : words).replace(/\s+/g, ' ').slice(0, 1000);
}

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
