// Where browsers reach this worker, and the cookies that hold there.
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Headers, setCookie } from 'undici';
import { SECOND } from '../../domain/common/duration.js';
import { UsageError } from '../../domain/common/errors.js';

const MAX_RETURN_LENGTH = 1000;

const firstOf = (header: string | string[] | undefined): string | undefined => header?.toString().split(',')[0]?.trim();

/** Without a final slash. A false header gains nothing, since the provider accepts only its registered redirect URIs. */
export function baseUrlOf({ headers }: FastifyRequest, publicUrl: string | undefined): string {
  const scheme = firstOf(headers['x-forwarded-proto']) === 'https' ? 'https' : 'http';
  const url = publicUrl ?? `${scheme}://${firstOf(headers['x-forwarded-host']) || (headers.host ?? '')}`;
  if (!URL.canParse(url)) throw new UsageError('The request names no host: set SLIPWAY_PUBLIC_URL on the worker.');
  const { origin, href } = new URL(url);
  return publicUrl ? href.replace(/\/+$/, '') : origin;
}

/** Anything but a path below `base` gives the first page, so that no link can send a person elsewhere. */
export function returnUrlOf(base: string, path: string | null): string {
  const home = `${base}/`;
  if (!path || !/^\/(?![/\\])/.test(path)) return home;
  const { href } = new URL(base + path);
  return href.startsWith(home) && href.length <= MAX_RETURN_LENGTH ? href : home;
}

/** It holds for `url` and all below. A lifetime of 0 removes it. */
export function sendCookie(reply: FastifyReply, url: string, name: string, value: string, lifetimeMs: number): void {
  const { protocol, pathname } = new URL(url);
  const headers = new Headers();
  setCookie(headers, {
    name,
    value,
    path: pathname,
    maxAge: Math.floor(lifetimeMs / SECOND),
    httpOnly: true,
    secure: protocol === 'https:',
    // With Strict, neither the provider's redirect nor a link in a chat would bring the cookie.
    sameSite: 'Lax',
  });
  reply.header('set-cookie', headers.getSetCookie());
}
