// From a thrown error to an HTTP status and body.
import type { FastifyReply } from 'fastify';
import {
  Forbidden,
  IssuerUnavailable,
  messageOf,
  NotCounted,
  Outage,
  Refusal,
  TooManyRequests,
  Unauthorized,
  UnknownRelease,
  UnknownRollout,
  UsageError,
} from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';

export const MAX_BODY_BYTES = 1024 * 1024;

/** `code` is for programs, and `error` for people. */
export interface Problem {
  status: number;
  code: string;
  error: string;
}

function slipwayProblem(thrown: unknown): Problem | undefined {
  const error = messageOf(thrown);
  if (thrown instanceof UnknownRollout) return { status: 404, code: 'unknown-rollout', error };
  if (thrown instanceof UnknownRelease) return { status: 404, code: 'unknown-release', error };
  if (thrown instanceof NotCounted)
    return { status: thrown.code === 'own-release' ? 403 : 409, code: thrown.code, error };
  if (thrown instanceof UsageError) return { status: 400, code: 'invalid-request', error };
  if (thrown instanceof Unauthorized) return { status: 401, code: 'unauthorized', error };
  if (thrown instanceof Forbidden) return { status: 403, code: 'forbidden', error };
  if (thrown instanceof IssuerUnavailable) return { status: 503, code: 'issuer-unreachable', error };
  if (thrown instanceof Refusal)
    return { status: thrown.code === 'app-not-found' ? 404 : 400, code: thrown.code, error };
  if (thrown instanceof TooManyRequests) return { status: 429, code: 'too-many-requests', error };
  if (thrown instanceof Outage) return { status: 503, code: thrown.code, error };
  return undefined;
}

/** For a request that Fastify itself refused. */
function fastifyProblem(thrown: unknown): Problem | undefined {
  const { code, statusCode = 500 } = (thrown ?? {}) as { code?: unknown; statusCode?: number };
  if (typeof code !== 'string' || !code.startsWith('FST_') || statusCode >= 500) return undefined;
  return statusCode === 413
    ? { status: 413, code: 'too-large', error: 'The body is over 1 MB: send only the fields of the request.' }
    : { status: statusCode, code: 'invalid-request', error: messageOf(thrown) };
}

/** The text of an error that nobody expected goes to the log alone, since it could hold anything. */
export function problemOf(thrown: unknown, log: Log): Problem {
  const problem = slipwayProblem(thrown) ?? fastifyProblem(thrown);
  if (problem) return problem;
  log.error({ error: messageOf(thrown) }, 'an HTTP request failed');
  return { status: 500, code: 'internal-error', error: "slipway failed to answer: see the worker's log." };
}

export function sendProblem(reply: FastifyReply, { status, ...body }: Problem, extraFields = {}): FastifyReply {
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (status === 429) reply.header('retry-after', '5');
  return reply.code(status).send({ ...extraFields, ...body });
}
