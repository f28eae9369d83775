// One route of the native API, described once for both the server and the OpenAPI document.
import type { FastifyInstance, FastifyReply } from 'fastify';
import type { z } from 'zod';
import { authenticate, type Caller, identify } from '../auth/access.js';
import { checked } from './errors.js';
import type { HttpSettings } from './types.js';

export interface Call<Query, Body> {
  /** Absent only on a read. */
  caller?: Caller;
  /** The path's `:id`. */
  id: string;
  query: Query;
  body: Body;
  reply: FastifyReply;
}

/** Any method but GET needs a credential. */
export interface Operation<Query = unknown, Body = unknown, Answer = unknown> {
  name: string;
  summary: string;
  method: 'GET' | 'POST' | 'DELETE';
  path: string;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  status?: 202;
  answer: z.ZodType<Answer>;
  handle(call: Call<Query, Body>): Promise<NoInfer<Answer>>;
}

/** Has the compiler check a handler against its schemas. */
export const operation = <Query, Body, Answer>(described: Operation<Query, Body, Answer>): Operation => described;

export function serveOperation(server: FastifyInstance, settings: HttpSettings, served: Operation): void {
  const { method, path, status = 200 } = served;
  const callers = new WeakMap<object, Caller | undefined>();
  server.route<{ Params: { id?: string }; Querystring: Record<string, unknown> }>({
    method,
    url: path,
    // Before the body is read. A read with a bad credential is anonymous: a JWT may expire while its rollout is followed.
    async onRequest(request) {
      const { headers } = request;
      callers.set(
        request,
        method === 'GET' ? (await identify(headers, settings)).caller : await authenticate(headers, settings),
      );
    },
    async handler(request, reply) {
      // An empty filter filters nothing. But `?app=$UNSET` must not unlock every app.
      const query = Object.entries(request.query).filter(([, value]) => value !== '' || method !== 'GET');
      const answer = await served.handle({
        caller: callers.get(request),
        id: request.params.id ?? '',
        query: served.query && checked('query', served.query, Object.fromEntries(query)),
        body: served.body && checked('body', served.body, request.body),
        reply,
      });
      return reply.code(status).send(answer);
    },
  });
}
