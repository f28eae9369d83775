import type { IncomingHttpHeaders } from 'node:http';
import { getCookies, Headers } from 'undici';

export function cookieIn({ cookie }: IncomingHttpHeaders, name: string): string | undefined {
  return cookie ? getCookies(new Headers({ cookie }))[name] : undefined;
}
