import { parseAppId } from '../../domain/common/app-id.js';
import type { ResourceRef } from '../../domain/common/application.js';
import { SECOND } from '../../domain/common/duration.js';
import type { TlsOptions } from '../../net/dispatcher.js';
import { HttpError } from '../../net/errors.js';
import { type Call, HttpClient, type Query } from '../../net/http-client.js';
import { type Env, proxyFor } from '../../net/proxy.js';
import type { ApiSettings } from '../settings.js';

/** Once a stream has had an event, Argo CD sends a comment on it every 15 s. */
const STREAM_IDLE_TIMEOUT_MS = 20 * SECOND;

export interface Route {
  path: string;
  query?: Query;
}

/** A route under one Application. */
export function appRoute(app: string, subpath = '', query: Query = {}): Route {
  const { namespace, name } = parseAppId(app);
  return { path: `/applications/${encodeURIComponent(name)}${subpath}`, query: { appNamespace: namespace, ...query } };
}

/** The result in one line of a stream. Undefined if it cannot be decoded; an error from the server is thrown. */
export function parseStreamLine<T>(line: string): T | undefined {
  let message: { result?: T; error?: { http_code?: number; message?: string } } | null;
  try {
    message = JSON.parse(line.replace(/^data:/, '')) as typeof message;
  } catch {
    return undefined;
  }
  if (!message?.error) return message?.result;
  throw new HttpError(message.error.http_code ?? 500, `Argo CD ended a stream: ${message.error.message}`);
}

/** Argo CD's REST API. Routes start below `/api/v1`. */
export class ArgoApi {
  private readonly http: HttpClient;

  /** `env` has the proxy variables. */
  constructor({ url, token, skipTlsVerify, ca }: ApiSettings, env: Env = process.env) {
    async function tls(): Promise<TlsOptions> {
      if (skipTlsVerify) return { rejectUnauthorized: false };
      return ca ? { ca: await ca() } : {};
    }
    this.http = new HttpClient({
      name: `Argo CD at ${new URL(url).host}`,
      url,
      credentials: async () => ({ headers: { authorization: `Bearer ${await token()}` }, tls: await tls() }),
      proxy: proxyFor(new URL(url), env),
    });
  }

  call<T>({ path, query }: Route, call: Call = {}): Promise<T> {
    return this.http.json(`/api/v1${path}`, { ...call, query });
  }

  /** One of the app's resources, or a descendant of one, read from its cluster. */
  async liveResource<T>(app: string, { group = '', version, kind, namespace, name }: ResourceRef): Promise<T> {
    const route = appRoute(app, '/resource', { group, version, kind, namespace, resourceName: name });
    return JSON.parse((await this.call<{ manifest: string }>(route)).manifest) as T;
  }

  async version(): Promise<string> {
    return (await this.http.json<{ Version: string }>('/api/version')).Version;
  }

  /** For an answer that is a finite stream. */
  async collectStream<T>({ path, query }: Route, call: Call = {}): Promise<T[]> {
    const text = await this.http.text(`/api/v1${path}`, { ...call, query });
    return text.split('\n').flatMap((line) => parseStreamLine<T>(line) ?? []);
  }

  /** Asks for server-sent events, the only form in which a dead connection shows. */
  stream(
    { path, query }: Route,
    call: Pick<Call, 'signal' | 'headersTimeoutMs'>,
    onLine: (line: string) => void,
  ): Promise<void> {
    const headers = { accept: 'text/event-stream' };
    const streamCall = { ...call, query, headers, timeoutMs: STREAM_IDLE_TIMEOUT_MS };
    return this.http.stream(`/api/v1/stream${path}`, streamCall, onLine);
  }
}
