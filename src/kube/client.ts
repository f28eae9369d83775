import {
  AuthorizationV1Api,
  type ConfigurationOptions,
  CoreV1Api,
  type CoreV1ApiReadNamespacedPodLogRequest,
  type CoreV1Event,
  createConfiguration,
  CustomObjectsApi,
  type HttpLibrary,
  PatchStrategy,
  ResponseContext,
  SelfDecodingBody,
  ServerConfiguration,
  setHeaderOptions,
  type V1APIResource,
  wrapHttpLibrary,
} from '@kubernetes/client-node';
import { retry } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { hasCode } from '../net/errors.js';
import { HttpClient, type Query } from '../net/http-client.js';
import { type Env, KUBECONFIG_PROXY_SETTING, parseProxy, proxyFor } from '../net/proxy.js';
import { credentialsOf, rotatingCredentials } from './credentials.js';
import { loadKubeContext } from './kubeconfig.js';
import { type ObjectName, type Resource, resourcePath } from './paths.js';

const PAGE_SIZE = 500;
const PAGE_TIMEOUT_MS = 30 * SECOND;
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
  signal?: AbortSignal;
}

export interface List<T> {
  items: T[];
  resourceVersion: string;
}

export interface Access {
  verb: string;
  group?: string;
  resource: string;
  subresource?: string;
  name?: string;
  /** Without one, in all namespaces. */
  namespace?: string;
}

interface Page<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

type CustomResource = Required<Resource>;

/** The Kubernetes API. Every call is bounded in time, and throws an `HttpError` or a `ConnectionError`. */
export class Kube {
  private readonly core: CoreV1Api;
  private readonly customObjects: CustomObjectsApi;
  private readonly authorization: AuthorizationV1Api;

  /** Watches use `http` itself: the library's have no timeout, and swallow errors. */
  constructor(readonly http: HttpClient) {
    // `http` knows the server's address, and takes only the path from the library.
    const baseServer = new ServerConfiguration('http://kubernetes', {});
    const configuration = createConfiguration({ baseServer, httpApi: this.transport('application/json') });
    this.core = new CoreV1Api(configuration);
    this.customObjects = new CustomObjectsApi(configuration);
    this.authorization = new AuthorizationV1Api(configuration);
  }

  /** The object as the server has it. Undefined if there is none. */
  get<T>({ group, version, plural }: Resource, { namespace, name }: ObjectName): Promise<T | undefined> {
    // The library has only typed reads for the core group, which drop unknown fields and turn times into Dates.
    if (!group) return unlessNotFound(this.http.json<T>(resourcePath({ version, plural }, namespace, name)));
    const object = { group, version, plural, name };
    return unlessNotFound<T>(
      namespace
        ? this.customObjects.getNamespacedCustomObject({ ...object, namespace })
        : this.customObjects.getClusterCustomObject(object),
    );
  }

  /**
   * All pages, as of one moment. Items of built-in kinds come without `apiVersion` and `kind`.
   * Not through the library, whose typed lists would differ in shape from the watch events that follow them.
   */
  list<T>(path: string, options: ListOptions<T> = {}): Promise<List<T>> {
    return retry(() => this.listPages(path, options), {
      retries: MAX_LIST_RESTARTS,
      minTimeout: 0,
      // The resourceVersion of the earlier pages has been compacted away.
      shouldRetry: ({ error }) => hasCode(error, 410),
    });
  }

  /** With `metadata.resourceVersion` in the patch, an object that has changed since gives 409. */
  mergePatch<T>(resource: CustomResource, { namespace, name }: Required<ObjectName>, patch: object): Promise<T> {
    const asMergePatch = setHeaderOptions('Content-Type', PatchStrategy.MergePatch);
    const request = { ...resource, namespace, name, body: patch };
    return this.customObjects.patchNamespacedCustomObject(request, asMergePatch) as Promise<T>;
  }

  /** A `test` that fails gives 422. */
  async patchStatus(
    resource: CustomResource,
    { namespace, name }: ObjectName,
    patch: JsonPatchOperation[],
  ): Promise<void> {
    const request = { ...resource, name, body: patch };
    if (namespace) await this.customObjects.patchNamespacedCustomObjectStatus({ ...request, namespace });
    else await this.customObjects.patchClusterCustomObjectStatus(request);
  }

  /** The resources and subresources of one API version. Empty if the cluster does not serve it. */
  async servedResources({ group, version }: Omit<Resource, 'plural'>): Promise<V1APIResource[]> {
    if (!group && version !== 'v1') return [];
    const served = group ? this.customObjects.getAPIResources({ group, version }) : this.core.getAPIResources();
    return (await unlessNotFound(served))?.resources ?? [];
  }

  async may(access: Access): Promise<boolean> {
    const body = { spec: { resourceAttributes: access } };
    const { status } = await this.authorization.createSelfSubjectAccessReview({ body });
    return status?.allowed ?? false;
  }

  async eventsAbout({ namespace = 'default', uid }: { namespace?: string; uid?: string }): Promise<CoreV1Event[]> {
    const { items } = await this.core.listNamespacedEvent({ namespace, fieldSelector: `involvedObject.uid=${uid}` });
    return items;
  }

  podLog(request: CoreV1ApiReadNamespacedPodLogRequest, signal: AbortSignal): Promise<string> {
    const options: ConfigurationOptions = { httpApi: this.transport('text/plain', signal) };
    return this.core.readNamespacedPodLog(request, options);
  }

  private async listPages<T>(path: string, { query, trim, signal }: ListOptions<T>): Promise<List<T>> {
    const items: T[] = [];
    let page: Page<T> | undefined;
    do {
      const pageQuery: Query = { ...query, limit: PAGE_SIZE, continue: page?.metadata.continue };
      page = await this.http.json<Page<T>>(path, { query: pageQuery, timeoutMs: PAGE_TIMEOUT_MS, signal });
      for (const item of page.items ?? []) items.push(trim ? trim(item) : item);
    } while (page.metadata.continue);
    return { items, resourceVersion: page.metadata.resourceVersion };
  }

  /** Sends the library's requests through `http`. Its own transport has no timeout, keep-alive or HTTPS_PROXY. */
  private transport(answerType: 'application/json' | 'text/plain', signal?: AbortSignal): HttpLibrary {
    return wrapHttpLibrary({
      send: async (request) => {
        const { pathname, searchParams } = new URL(request.getUrl());
        const call = {
          method: request.getHttpMethod(),
          query: Object.fromEntries(searchParams),
          headers: request.getHeaders(),
          body: request.getBody() as string | undefined,
          signal,
        };
        // `json` reports a login page or the like, which the library's parser would quote in its error.
        const text =
          answerType === 'text/plain'
            ? await this.http.text(pathname, call)
            : JSON.stringify(await this.http.json(pathname, call));
        const body = new SelfDecodingBody(Promise.resolve(Buffer.from(text)));
        return new ResponseContext(200, { 'content-type': answerType }, body);
      },
    });
  }
}

async function unlessNotFound<T>(read: Promise<T>): Promise<T | undefined> {
  try {
    return await read;
  } catch (error) {
    if (hasCode(error, 404)) return undefined;
    throw error;
  }
}

export interface KubeSettings {
  /** A file's path. Without it: KUBECONFIG, ~/.kube/config, or the pod's service account. */
  kubeconfig?: string;
  /** Without it, the current one. */
  context?: string;
  /** Called when the file `kubeconfig` has come to name another server, which this client will not follow. */
  onServerChange?: () => void;
  env?: Env;
}

/** Sends nothing yet. Throws a `UsageError` if there is no cluster to connect to, or its proxy is malformed. */
export function connectKube({ kubeconfig: path, env = process.env, ...settings }: KubeSettings = {}): Kube {
  const context = loadKubeContext(env, path, settings.context);
  const { server, proxyUrl } = context.cluster;
  const url = new URL(server);
  const http = new HttpClient({
    name: `Kubernetes at ${url.host}`,
    url: server.replace(/\/+$/, ''),
    credentials: path ? rotatingCredentials(context, { ...settings, path }, env) : credentialsOf(context, env),
    proxy: proxyUrl ? parseProxy(KUBECONFIG_PROXY_SETTING, proxyUrl) : proxyFor(url, env),
  });
  return new Kube(http);
}
