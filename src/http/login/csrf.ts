// A browser sends the session cookie with any request, also one that a page on a sibling domain has made.
import type { FastifyInstance } from 'fastify';
import { CSRF_HEADER, isOidcCaller } from '../../auth/caller.js';
import { identify, isSameSecret } from '../../auth/identify.js';
import { Forbidden } from '../../domain/common/errors.js';
import type { HttpContext } from '../types.js';

/** Call it before any route is added, so that none can forget the check. */
export function requireCsrfToken(server: FastifyInstance, { settings }: HttpContext): void {
  server.addHook('onRequest', async ({ method, headers }) => {
    if (method === 'GET' || method === 'HEAD' || !headers.cookie) return;
    const caller = await identify(headers, settings);
    const expected = isOidcCaller(caller) ? caller.csrfToken : undefined;
    if (expected !== undefined && !isSameSecret(expected, String(headers[CSRF_HEADER] ?? '')))
      throw new Forbidden(
        `A request by cookie needs this login's token in the header ${CSRF_HEADER}: reload the page.`,
      );
  });
}
