import { createHmac } from 'node:crypto';

export const JWT_SECRET = 'local-jwt-secret-0123456789abcdef';

/** Made without the library that checks it. Good for ten minutes, unless `claims` says otherwise. */
export function jwt(claims: object = {}, { alg = 'HS256', secret = JWT_SECRET } = {}): string {
  const parts = [
    { alg, typ: 'JWT' },
    { exp: Math.floor(Date.now() / 1000) + 600, ...claims },
  ];
  const unsigned = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  const signature =
    alg === 'none'
      ? ''
      : createHmac(`sha${alg.slice(2)}`, secret)
          .update(unsigned)
          .digest('base64url');
  return `${unsigned}.${signature}`;
}
