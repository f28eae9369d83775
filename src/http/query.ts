import type { FastifyRequest } from 'fastify';

/** For routes whose query has no schema. Of a repeated parameter, `get` gives the first. */
export function queryOf({ url }: FastifyRequest): URLSearchParams {
  return new URLSearchParams(url.includes('?') ? url.slice(url.indexOf('?')) : '');
}
