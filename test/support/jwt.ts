import { createHmac } from 'node:crypto';

export const JWT_SECRET = 'local-jwt-secret-0123456789abcdef';

/** Made without the library that checks it. Good for a day, since test files make theirs as they load. */
export function jwt(claims: object = {}, { alg = 'HS256', secret = JWT_SECRET } = {}): string {
  const parts = [
    { alg, typ: 'JWT' },
    { exp: Math.floor(Date.now() / 1000) + 86_400, ...claims },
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
