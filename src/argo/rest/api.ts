import { parseAppId } from '../../domain/common/app-id.js';
import { SECOND } from '../../domain/common/duration.js';
import type { Secret } from '../../domain/common/secret.js';
import { type Call, HttpClient, HttpError } from '../../kube/http.js';

/** Once a stream has had an event, Argo CD sends a comment on it every 15 s. */
const LONGEST_SILENCE = 20 * SECOND;

export interface ApiSettings {
  url: string;
  token: Secret;
  skipTlsVerify: boolean;
}

export interface Route {
  path: string;
  query?: Call['query'];
}

/** A route under one Application. */
export function appRoute(app: string, rest = '', query: Call['query'] = {}): Route {
  const { namespace, name } = parseAppId(app);
  return { path: `/applications/${encodeURIComponent(name)}${rest}`, query: { appNamespace: namespace, ...query } };
}

/** The result in one line of a stream. Undefined if it cannot be decoded; an error from the server is thrown. */
export function resultIn<T>(line: string): T | undefined {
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

  constructor({ url, token, skipTlsVerify }: ApiSettings) {
    this.http = new HttpClient(`Argo CD at ${new URL(url).host}`, url, async () => ({
      headers: { Authorization: `Bearer ${await token()}` },
      ...(skipTlsVerify && { rejectUnauthorized: false }),
    }));
  }

  call<T>({ path, query }: Route, call: Call = {}): Promise<T> {
    return this.http.json(`/api/v1${path}`, { ...call, query });
  }

  /** For an answer that is a finite stream. */
  async results<T>({ path, query }: Route, call: Call = {}): Promise<T[]> {
    const text = await this.http.text(`/api/v1${path}`, { ...call, query });
    return text.split('\n').flatMap((line) => resultIn<T>(line) ?? []);
  }

  /** Server-sent events, the only form in which a dead connection shows. */
  stream(
    { path, query }: Route,
    call: Pick<Call, 'signal' | 'openTimeout'>,
    onLine: (line: string) => void,
  ): Promise<void> {
    const headers = { accept: 'text/event-stream' };
    return this.http.stream(`/api/v1/stream${path}`, { ...call, query, headers, timeout: LONGEST_SILENCE }, onLine);
  }
}
