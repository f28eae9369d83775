import { SECOND } from '../domain/common/duration.js';
import { UsageError } from '../domain/common/errors.js';
import { type Credentials, hasCode, HttpClient, type Query } from './http.js';
import { loadKubeconfig } from './kubeconfig.js';

const PAGE_SIZE = 500;
const PAGE_TIMEOUT = 30 * SECOND;
const MAX_LIST_RESTARTS = 2;

export interface JsonPatchOperation {
  op: 'test' | 'add' | 'replace' | 'remove';
  path: string;
  value?: unknown;
}

export interface ListOptions<T> {
  query?: Query;
  /** Applied page by page, so that whole objects are never all in memory. */
  trim?: (object: T) => T;
  /** For each page. */
  timeout?: number;
  signal?: AbortSignal;
}

export interface Access {
  verb: string;
  group?: string;
  resource: string;
  subresource?: string;
  /** Without one, in all namespaces. */
  namespace?: string;
}

interface Page<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

/**
 * The Kubernetes API, by path (see `resourcePath`). Every call is bounded in time, and throws an `HttpError`
 * with the status code, or a `ConnectionError`.
 */
export class Kube {
  constructor(readonly http: HttpClient) {}

  /** Undefined if there is no such object. */
  async get<T>(path: string): Promise<T | undefined> {
    try {
      return await this.http.json<T>(path);
    } catch (error) {
      if (hasCode(error, 404)) return undefined;
      throw error;
    }
  }

  /** All pages, as of one moment. Items of built-in kinds come without `apiVersion` and `kind`. */
  async list<T>(path: string, options: ListOptions<T> = {}): Promise<{ items: T[]; resourceVersion: string }> {
    const { query, trim = (object) => object, timeout = PAGE_TIMEOUT, signal } = options;
    let items: T[] = [];
    let next: string | undefined;
    for (let restarts = 0; ;) {
      try {
        const paging = { ...query, limit: PAGE_SIZE, continue: next };
        const page = await this.http.json<Page<T>>(path, { query: paging, timeout, signal });
        for (const item of page.items ?? []) items.push(trim(item));
        next = page.metadata.continue;
        if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
      } catch (error) {
        // The moment that the earlier pages showed has been compacted away.
        if (!hasCode(error, 410) || ++restarts > MAX_LIST_RESTARTS) throw error;
        [items, next] = [[], undefined];
      }
    }
  }

  create<T>(path: string, body: unknown): Promise<T> {
    return this.http.json(path, { method: 'POST', body });
  }

  /** With `metadata.resourceVersion` in the patch, an object that has changed since gives 409. */
  mergePatch<T>(path: string, patch: unknown): Promise<T> {
    return this.patch(path, 'merge-patch', patch);
  }

  /** A `test` that fails gives 422. */
  jsonPatch<T>(path: string, operations: JsonPatchOperation[]): Promise<T> {
    return this.patch(path, 'json-patch', operations);
  }

  async may(access: Access): Promise<boolean> {
    const { status } = await this.create<{ status: { allowed: boolean } }>(
      '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
      { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec: { resourceAttributes: access } },
    );
    return status.allowed;
  }

  private patch<T>(path: string, type: string, body: unknown): Promise<T> {
    return this.http.json(path, { method: 'PATCH', body, headers: { 'content-type': `application/${type}+json` } });
  }
}

/** Reads KUBECONFIG, ~/.kube/config or the pod's service account. Throws a `UsageError` when there is none. */
export function connectKube(env: Record<string, string | undefined> = process.env): Kube {
  const config = loadKubeconfig(env);
  const cluster = config.getCurrentCluster();
  if (!cluster || !URL.canParse(cluster.server))
    throw new UsageError('The kubeconfig selects no cluster with a server URL: run "kubectl config use-context NAME".');
  const credentials: Credentials = async () => {
    const options: Awaited<ReturnType<Credentials>> = {};
    await config.applyToHTTPSOptions(options);
    // The library makes a new agent each time, which keeps no connection alive. Only a proxy needs it.
    const { agent, ...direct } = options;
    return cluster.proxyUrl ? options : direct;
  };
  const name = `Kubernetes at ${new URL(cluster.server).host}`;
  return new Kube(new HttpClient(name, cluster.server.replace(/\/+$/, ''), credentials));
}
