// What an OIDC provider publishes: its discovery document and its keys. Only configured providers are ever asked.
import { createLocalJWKSet, errors, type JSONWebKeySet, type JWTVerifyGetKey } from 'jose';
import { LRUCache } from 'lru-cache';
import type { ServerMetadata } from 'openid-client';
import { DAY, formatDuration, MINUTE, SECOND } from '../domain/common/duration.js';
import { IssuerUnavailable, messageOf, quoted } from '../domain/common/errors.js';
import { createFetch, type Fetch, fetchFailureOf } from '../net/fetch.js';

export const PROVIDER_LIMITS = {
  timeoutMs: 5 * SECOND,
  maxBytes: 1024 * 1024,
  /** A key that the provider has withdrawn counts for this long. */
  refreshAfterMs: 5 * MINUTE,
  /** While the provider is unavailable, its last keys count for this long. */
  keepForMs: DAY,
  /** After a failed fetch, and between two that an unknown key has caused. */
  cooldownMs: 5 * SECOND,
};

interface Published {
  metadata: ServerMetadata;
  keys: JWTVerifyGetKey;
  keyCount: number;
  fetchedAt: number;
}

class Provider {
  private published?: Published;
  private fetching?: Promise<Published>;
  /** Of the last fetch. */
  private failure?: { error: IssuerUnavailable; at: number };
  private unknownKeyAt = -Infinity;

  constructor(
    private readonly issuer: string,
    private readonly fetch: Fetch,
    private readonly now: () => number,
  ) {}

  /** Throws `IssuerUnavailable`. */
  async current(): Promise<Published> {
    const { published } = this;
    if (!published || this.now() - published.fetchedAt > PROVIDER_LIMITS.keepForMs) return this.refresh();
    if (this.now() - published.fetchedAt < PROVIDER_LIMITS.refreshAfterMs) return published;
    const refreshed = this.refresh().catch(() => published);
    // No caller waits for a provider that is known to fail.
    return this.failure ? published : refreshed;
  }

  /** For `jwtVerify`. An unknown key may be a new one, so the keys are fetched again. */
  readonly keyFor: JWTVerifyGetKey = async (header, token) => {
    const askedAt = this.now();
    const { keys, fetchedAt } = await this.current();
    try {
      return await keys(header, token);
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey) || fetchedAt > askedAt) throw error;
      if (!this.fetching && !this.failure) {
        if (this.now() - this.unknownKeyAt < PROVIDER_LIMITS.cooldownMs) throw error;
        this.unknownKeyAt = this.now();
      }
      return (await this.refresh()).keys(header, token);
    }
  };

  /** One request, within the limits, that follows no redirect. Throws `IssuerUnavailable` for no answer or a 5xx. */
  async request(url: string, init: Omit<Parameters<Fetch>[1], 'signal'> = {}): Promise<Response> {
    const signal = AbortSignal.timeout(PROVIDER_LIMITS.timeoutMs);
    try {
      const { status, headers, body } = await this.fetch(url, { ...init, redirect: 'manual', signal });
      const bytes = body && (await readWithinLimit(body));
      if (status === 429 || status >= 500) throw new Error(`HTTP ${status}`);
      return new Response(bytes, { status, headers: [...headers] });
    } catch (error) {
      const silence = `no answer in ${formatDuration(PROVIDER_LIMITS.timeoutMs)}`;
      throw this.unavailable(signal.aborted ? silence : (fetchFailureOf(error) ?? messageOf(error)));
    }
  }

  private unavailable(why: string): IssuerUnavailable {
    return new IssuerUnavailable(`The OIDC provider ${this.issuer} is unavailable (${why}).`);
  }

  /** All callers share one fetch, and its failure. */
  private async refresh(): Promise<Published> {
    if (this.failure && this.now() - this.failure.at < PROVIDER_LIMITS.cooldownMs) throw this.failure.error;
    return (this.fetching ??= this.fetchAndKeep().finally(() => (this.fetching = undefined)));
  }

  private async fetchAndKeep(): Promise<Published> {
    try {
      this.published = await this.fetchPublished();
      this.failure = undefined;
      return this.published;
    } catch (cause) {
      const error = cause instanceof IssuerUnavailable ? cause : this.unavailable(messageOf(cause));
      this.failure = { error, at: this.now() };
      throw error;
    }
  }

  private async fetchPublished(): Promise<Published> {
    const discoveryUrl = `${this.issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
    const metadata = await this.getJson<ServerMetadata>(discoveryUrl);
    const { issuer, jwks_uri: keysUrl } = metadata;
    if (issuer !== this.issuer) throw new Error(`it calls itself ${quoted(issuer)}, which the setting must equal`);
    const allowedScheme = this.issuer.startsWith('https:') ? /^https:\/\// : /^https?:\/\//;
    if (!keysUrl || !allowedScheme.test(keysUrl)) throw new Error(`its jwks_uri ${quoted(keysUrl)} is no https:// URL`);
    const keySet = await this.getJson<JSONWebKeySet>(keysUrl);
    const keys = createLocalJWKSet(keySet);
    if (keySet.keys.length === 0) throw new Error('it publishes no key');
    return { metadata, keys, keyCount: keySet.keys.length, fetchedAt: this.now() };
  }

  private async getJson<T>(url: string): Promise<T> {
    const response = await this.request(url, { headers: { accept: 'application/json' } });
    if (!response.ok) throw new Error(`HTTP ${response.status} from ${url}`);
    const json: unknown = await response.json().catch(() => undefined);
    if (typeof json !== 'object' || json === null) throw new Error(`${url} is no JSON object`);
    return json as T;
  }
}

async function readWithinLimit(body: AsyncIterable<Uint8Array>): Promise<Buffer<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body) {
    length += chunk.length;
    if (length > PROVIDER_LIMITS.maxBytes) throw new Error('its answer is over 1 MB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export interface Providers {
  /** `issuer` is a URL from the configuration file, never one from a token. */
  for(issuer: string): Provider;
}

export function createProviders(fetch = createFetch(), now = (): number => performance.now()): Providers {
  const providers = new LRUCache<string, Provider>({
    max: 1000,
    memoMethod: (issuer) => new Provider(issuer, fetch, now),
  });
  return { for: (issuer) => providers.memo(issuer) };
}
