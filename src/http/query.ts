import type { FastifyRequest } from 'fastify';

/** For routes that take a query as it comes: of a repeated parameter, `get` gives the first. */
export function queryOf({ url }: FastifyRequest): URLSearchParams {
  return new URLSearchParams(url.includes('?') ? url.slice(url.indexOf('?')) : '');
}
