import type { IncomingHttpHeaders } from 'node:http';

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** For the whole exchange, to the answer's last byte. */
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface HttpAnswer {
  /** Undefined if it is not JSON. */
  body: unknown;
  status: number;
  headers: IncomingHttpHeaders;
}
