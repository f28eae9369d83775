// Local servers that hold Applications, as far as listing, reading and watching them goes.
// test/e2e/argo-cds.test.ts has real ones.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { serve } from '../kube/servers.js';

export const application = (name: string, namespace = 'argocd', more = {}) => ({
  metadata: { name, namespace, uid: `${namespace}-${name}`, resourceVersion: '1' },
  spec: {},
  ...more,
});

/** Answers both as Argo CD's REST API and as the Kubernetes API. */
export class LocalArgo {
  url = '';
  state: 'up' | 'refusing' | 'hanging' = 'up';
  /** Each token that it was sent. */
  readonly tokens = new Set<string>();
  readonly streams = new Set<ServerResponse>();

  constructor(readonly apps: any[]) {}

  static async start(...apps: any[]): Promise<LocalArgo> {
    const argo = new LocalArgo(apps);
    argo.url = await serve(argo.answer);
    return argo;
  }

  goDown(): void {
    this.state = 'refusing';
    for (const stream of this.streams) stream.destroy();
  }

  readonly answer = ({ url, headers }: IncomingMessage, response: ServerResponse): void => {
    this.tokens.add(headers.authorization?.replace('Bearer ', ''));
    if (this.state === 'hanging') return;
    if (this.state === 'refusing') return void response.writeHead(503).end();
    const { pathname, searchParams } = new URL(url, 'http://local');
    if (pathname.includes('/stream/') || searchParams.has('watch')) {
      this.streams.add(response.on('close', () => this.streams.delete(response)));
      return response.writeHead(200).flushHeaders();
    }
    const body = this.bodyOf(pathname, searchParams);
    response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? {}));
  };

  private bodyOf(path: string, query: URLSearchParams): object | undefined {
    const [, namespace = query.get('appNamespace'), name] =
      /(?:namespaces\/([^/]+))?\/applications\/([^/]+)$/.exec(path) ?? [];
    if (name) return this.apps.find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
    return { metadata: { resourceVersion: '1' }, items: path.endsWith('/applications') ? this.apps : [] };
  }
}
