// An OIDC issuer as a CI system runs one. Gitea's Actions issue no job tokens, so this is a stand-in.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SignJWT } from 'jose';
import { scratchDir } from '../../dev/rig/lifetime.js';

export const secondsFromNow = (seconds: number) => Math.floor(Date.now() / 1000) + seconds;

export function newKey(kid: string = randomUUID()) {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return { privateKey, jwk: { ...publicKey.export({ format: 'jwk' }), kid, alg: 'ES256', use: 'sig' } };
}

/** The variable that names a new configuration file with this content. */
export function configFile(content: object) {
  const path = `${scratchDir('config')}/slipway.yaml`;
  writeFileSync(path, JSON.stringify(content, null, 2));
  return { SLIPWAY_CONFIG: path };
}

export class Issuer {
  url = '';
  /** The first one signs. */
  keys = [newKey()];
  readonly requests: string[] = [];
  /** By path. A number is a status without a body. */
  readonly routes: Record<string, (url: URL, request: IncomingMessage) => unknown> = {
    '/.well-known/openid-configuration': () => ({ issuer: this.url, jwks_uri: `${this.url}/keys` }),
    '/keys': () => ({ keys: this.keys.map(({ jwk }) => jwk) }),
  };
  private readonly server = createServer((request, response) => void this.answer(request, response));

  async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  token(claims: object = {}, key = this.keys[0]!): Promise<string> {
    return new SignJWT({ iss: this.url, aud: 'slipway', sub: 'job', exp: secondsFromNow(3600), ...claims })
      .setProtectedHeader({ alg: 'ES256', kid: key.jwk.kid })
      .sign(key.privateKey);
  }

  async bearer(claims?: object, key?: ReturnType<typeof newKey>) {
    return { authorization: `Bearer ${await this.token(claims, key)}` };
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url!, this.url);
    this.requests.push(url.pathname);
    const answer = (await this.routes[url.pathname]?.(url, request)) ?? 404;
    if (typeof answer === 'number') response.writeHead(answer).end();
    else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  }
}
