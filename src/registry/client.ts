// One registry, over the OCI distribution API.
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { retry } from '../async.js';
import { MINUTE } from '../domain/common/duration.js';
import { isDigest } from '../domain/common/image.js';
import { basicAuthorization } from '../net/dispatcher.js';
import { systemCodeOf } from '../net/errors.js';
import type { Env } from '../net/proxy.js';
import { parseChallenges } from './challenge.js';
import { CredentialHelper } from './credential-helper.js';
import { errorFor, isDenied, jsonOf, type Reply, type Send } from './http.js';
import { fetchToken } from './token.js';
import { type Login, type RegistryEntry, RegistryError } from './types.js';

/** Offered fewer, a registry may answer 404, or with the digest of one platform in place of the index's. */
const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
];
const MAX_TOKENS_KEPT = 1000;
const MAX_TOKEN_AGE = 5 * MINUTE;
const NOT_A_REGISTRY = 'it does not answer as a registry does; check its host and url in "registries"';

const manifest = z.object({ schemaVersion: z.literal(2) });

interface Call {
  method: 'HEAD' | 'GET';
  /** Below `/v2/`. */
  path: string;
  scope?: string;
  signal: AbortSignal;
}

/** How a registry let slipway in. */
export type Access = 'open' | 'anonymous' | 'logged-in';

/** Its methods throw a `RegistryError`. */
export class RegistryClient {
  private readonly base: URL;
  private readonly helper?: CredentialHelper;
  /** Authorization headers, by scope. */
  private readonly tokens = new LRUCache<string, string>({ max: MAX_TOKENS_KEPT });

  constructor(
    private readonly entry: RegistryEntry,
    private readonly send: Send,
    env: Env,
  ) {
    const { url, host, credentials } = entry;
    this.base = new URL(`${url}/v2/`);
    if (credentials.kind === 'helper') this.helper = new CredentialHelper(credentials.name, host, env);
  }

  /** Undefined if the registry has no such manifest. HEAD comes first, since Docker Hub counts a GET as a pull. */
  async digestOf(repository: string, reference: string, signal: AbortSignal): Promise<string | undefined> {
    const call = { path: `${repository}/manifests/${reference}`, scope: `repository:${repository}:pull`, signal };
    const head = await this.call({ ...call, method: 'HEAD' });
    const stated = head.headers.get('docker-content-digest') ?? '';
    if (head.status === 200 && isDigest(stated)) return stated;

    const needsGet = [200, 405, 501].includes(head.status);
    const reply = needsGet ? await this.call({ ...call, method: 'GET' }) : head;
    if (reply.status === 404) return this.checkIsRegistry(reply, signal);
    if (reply.status !== 200) throw this.errorFor(reply);
    if (!manifest.safeParse(jsonOf(reply)).success) throw new RegistryError('failed', NOT_A_REGISTRY);
    return `sha256:${createHash('sha256').update(reply.body).digest('hex')}`;
  }

  /** Tries the address and the credentials, as `docker login` does. */
  async checkAccess(signal: AbortSignal): Promise<Access> {
    const call: Call = { method: 'GET', path: '', signal };
    const login = await this.login();
    const first = await this.sendCall(call);
    const isWebPage = /html/.test(first.headers.get('content-type') ?? '') && first.status === 200;
    if (first.status === 404 || isWebPage) throw new RegistryError('failed', NOT_A_REGISTRY);
    if (first.status === 200) return 'open';
    // Some registries give an anonymous token only for a repository that exists.
    const offersTokens = challengesOf(first).some(({ scheme }) => scheme === 'bearer');
    if (!login && first.status === 401 && offersTokens) return 'anonymous';

    const reply = await this.call(call);
    if (reply.status !== 200) throw this.errorFor(reply);
    return 'logged-in';
  }

  /** Any web server answers 404, and a wrong `url` must not make every image missing. */
  private async checkIsRegistry(notFound: Reply, signal: AbortSignal): Promise<undefined> {
    if (/json/.test(notFound.headers.get('content-type') ?? '')) return;
    const { status } = await this.sendCall({ method: 'GET', path: '', signal });
    if (status !== 200 && status !== 401) throw new RegistryError('failed', NOT_A_REGISTRY);
  }

  /** What a helper gave earlier may have expired, so after a denial it is asked once more. */
  private call(call: Call): Promise<Reply> {
    const isWorthRepeating = ({ error }: { error: Error }): boolean =>
      this.helper !== undefined && error instanceof RegistryError && error.kind === 'denied';
    const attempt = (number: number): Promise<Reply> => {
      if (number > 1) this.helper?.forget();
      return this.callWithChallenge(call);
    };
    return retry(attempt, { retries: 1, minTimeout: 0, shouldRetry: isWorthRepeating });
  }

  private async callWithChallenge(call: Call): Promise<Reply> {
    const { scope = '' } = call;
    const first = await this.sendCall(call, this.tokens.get(scope));
    const reply = first.status === 401 ? await this.sendCall(call, await this.answerChallenge(first, call)) : first;
    if (!isDenied(reply)) return reply;
    this.tokens.delete(scope);
    throw this.errorFor(reply);
  }

  /** The Authorization header to ask again with. */
  private async answerChallenge(reply: Reply, { scope, signal }: Call): Promise<string> {
    if (reply.url.origin !== this.base.origin)
      throw new RegistryError(
        'failed',
        `it redirects to ${reply.url.origin}, which gets no credentials; set that as its url`,
      );
    const challenges = challengesOf(reply);
    const [bearer, basic] = ['bearer', 'basic'].map((wanted) => challenges.find(({ scheme }) => scheme === wanted));
    const login = await this.login();
    if (bearer) {
      const request = { challenge: bearer, registryUrl: this.base, scope, login, signal };
      const { token, lifetimeMs } = await fetchToken(this.send, request);
      this.tokens.set(scope ?? '', `Bearer ${token}`, { ttl: Math.ceil(Math.min(lifetimeMs, MAX_TOKEN_AGE)) });
      return `Bearer ${token}`;
    }
    if (basic && login?.kind === 'password') return basicAuthorization(login);
    throw this.errorFor(reply);
  }

  private async login(): Promise<Login | undefined> {
    const { credentials } = this.entry;
    if (credentials.kind !== 'password') return this.helper?.login();
    const password = await credentials.password().catch((error: unknown) => {
      throw new RegistryError('failed', `its password cannot be read (${systemCodeOf(error) ?? 'no such secret'})`);
    });
    return { kind: 'password', username: credentials.username, password };
  }

  private async sendCall({ method, path, signal }: Call, authorization?: string): Promise<Reply> {
    const headers = { ...(path && { accept: MANIFEST_TYPES.join(', ') }), ...(authorization && { authorization }) };
    const reply = await this.send(new URL(this.base.href + path), { method, headers, signal });
    if (this.base.protocol === 'https:' && reply.url.protocol !== 'https:')
      throw new RegistryError(
        'failed',
        `it redirects to ${reply.url.origin}, whose answer cannot be trusted without TLS`,
      );
    return reply;
  }

  private errorFor(reply: Reply): RegistryError {
    return errorFor(reply, 'it', this.entry.credentials.kind !== 'none');
  }
}

function challengesOf({ headers }: Reply): ReturnType<typeof parseChallenges> {
  return parseChallenges(headers.get('www-authenticate') ?? '');
}
