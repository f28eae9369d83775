// Signing in and out, for the page and for the CLI. No worker remembers a login, so any can serve each step.
import { createHash } from 'node:crypto';
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { parseInput } from '../../api/input.js';
import { beginLogin, finishLogin, type LoginAttempt } from '../../auth/code-flow.js';
import { cookieIn } from '../../auth/cookies.js';
import { isSameSecret } from '../../auth/identify.js';
import { type Expiring, seal, unseal } from '../../auth/seal.js';
import { CLI_TOKEN_PREFIX, SESSION_COOKIE } from '../../auth/session.js';
import type { LoginConfig } from '../../auth/settings.js';
import { formatDuration, MINUTE } from '../../domain/common/duration.js';
import { UsageError } from '../../domain/common/errors.js';
import { problemOf } from '../problems.js';
import { queryOf } from '../query.js';
import type { HttpContext, HttpSettings } from '../types.js';
import { baseUrlOf, returnUrlOf, sendCookie } from './address.js';

const LOGIN_TIMEOUT_MS = 10 * MINUTE;
const HAND_OVER_TIMEOUT_MS = 5 * MINUTE;

/** The CLI listens on `port` of the person's own machine, and knows the text whose SHA-256 is `challenge`. */
const cliRequest = z.object({
  port: z.coerce.number().int().min(1024).max(65_535),
  challenge: z.string().regex(/^[\w-]{43}$/),
  state: z.string().regex(/^[\w-]{16,64}$/),
});

const tokenRequest = z.object({ code: z.string(), verifier: z.string() });

type Destination = { kind: 'page'; url: string } | ({ kind: 'cli' } & z.output<typeof cliRequest>);

/** In a cookie, which binds the login to the browser that began it. */
interface PendingLogin extends Expiring {
  attempt: LoginAttempt;
  destination: Destination;
}

/** The provider's answer on its way to the CLI, not yet redeemed. So it works once, and only with the CLI's verifier. */
interface HandOver extends Expiring {
  attempt: LoginAttempt;
  query: string;
  challenge: string;
}

/** Each login has its own, so that two tabs do not disturb each other. */
const pendingCookieOf = (state: string): string => `slipway-login-${state.slice(0, 12)}`;

function loginOf(settings: HttpSettings): LoginConfig {
  const { login } = settings.auth();
  if (!login) throw new UsageError('This worker has no login: add auth.login to its configuration file.');
  return login;
}

function destinationOf(query: URLSearchParams, base: string): Destination {
  if (!query.has('port')) return { kind: 'page', url: returnUrlOf(base, query.get('return')) };
  return { kind: 'cli', ...parseInput('query', cliRequest, Object.fromEntries(query)) };
}

function serveBrowser(server: FastifyInstance, { settings, log }: HttpContext): void {
  /** A person reads this, and as plain text no word of the provider's can be markup. */
  function errorHandler(thrown: FastifyError, _request: FastifyRequest, reply: FastifyReply): FastifyReply {
    const { status, error } = problemOf(thrown, log);
    return reply.code(status).type('text/plain; charset=utf-8').send(`${error}\n`);
  }

  server.get('/auth/login', { errorHandler }, async (request, reply) => {
    const login = loginOf(settings);
    const base = baseUrlOf(request, settings.publicUrl);
    const destination = destinationOf(queryOf(request), base);
    const { url, attempt } = await beginLogin(login, `${base}/auth/callback`, settings);
    const pending: PendingLogin = { attempt, destination, expiresAt: Date.now() + LOGIN_TIMEOUT_MS };
    const sealed = await seal(login, 'pending-login', pending);
    sendCookie(reply, attempt.redirectUri, pendingCookieOf(attempt.state), sealed, LOGIN_TIMEOUT_MS);
    return reply.redirect(url.href, 303);
  });

  server.get('/auth/callback', { errorHandler }, async (request, reply) => {
    const login = loginOf(settings);
    const base = baseUrlOf(request, settings.publicUrl);
    const query = queryOf(request);
    const state = query.get('state') ?? '';
    const sealed = cookieIn(request.headers, pendingCookieOf(state));
    const pending = sealed && (await unseal<PendingLogin>(login, 'pending-login', sealed));
    if (!pending || pending.expiresAt <= Date.now() || pending.attempt.state !== state)
      throw new UsageError(
        `This browser has begun no such login in the last ${formatDuration(LOGIN_TIMEOUT_MS)}: sign in again at ${base}/, with cookies on.`,
      );

    const { attempt, destination } = pending;
    sendCookie(reply, attempt.redirectUri, pendingCookieOf(state), '', 0);
    if (destination.kind === 'cli') {
      const { port, challenge } = destination;
      const handOver: HandOver = {
        attempt,
        query: `${query}`,
        challenge,
        expiresAt: Date.now() + HAND_OVER_TIMEOUT_MS,
      };
      const answer = new URLSearchParams({ state: destination.state, code: await seal(login, 'hand-over', handOver) });
      return reply.redirect(`http://127.0.0.1:${port}/?${answer}`, 303);
    }
    const session = await finishLogin(login, attempt, `${query}`, settings);
    log.info({ subject: session.subject, user: session.name }, 'signed in to the page');
    sendCookie(reply, base, SESSION_COOKIE, await seal(login, 'browser-session', session), login.sessionMs);
    return reply.redirect(destination.url, 303);
  });

  server.post('/auth/logout', async (request, reply) => {
    // Another site's form sends no cookie, and so has met no CSRF check.
    if (cookieIn(request.headers, SESSION_COOKIE))
      sendCookie(reply, baseUrlOf(request, settings.publicUrl), SESSION_COOKIE, '', 0);
    return reply.code(204).send();
  });
}

function serveCli(server: FastifyInstance, { settings, log }: HttpContext): void {
  server.post('/api/v1/login', async (request) => {
    loginOf(settings);
    const { port, ...fields } = parseInput('body', cliRequest, request.body);
    const query = new URLSearchParams({ port: String(port), ...fields });
    return { url: `${baseUrlOf(request, settings.publicUrl)}/auth/login?${query}` };
  });

  server.post('/api/v1/login/token', async (request) => {
    const login = loginOf(settings);
    const { code, verifier } = parseInput('body', tokenRequest, request.body);
    const handOver = await unseal<HandOver>(login, 'hand-over', code);
    const challenge = createHash('sha256').update(verifier).digest('base64url');
    if (!handOver || handOver.expiresAt <= Date.now() || !isSameSecret(handOver.challenge, challenge))
      throw new UsageError('The code has expired, or is of another login: run "slipway login" again.');
    const session = await finishLogin(login, handOver.attempt, handOver.query, settings);
    log.info({ subject: session.subject, user: session.name }, 'signed in to the CLI');
    return { token: CLI_TOKEN_PREFIX + (await seal(login, 'cli-session', session)) };
  });
}

export function serveLogin(server: FastifyInstance, context: HttpContext): void {
  serveBrowser(server, context);
  serveCli(server, context);
}
