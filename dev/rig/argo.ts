// Argo CD's server, repo server and controller, with Redis. Applications may live in `argocd` and `team-a`.
import { createHmac, randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { type Kube, kubeClient } from './kube.js';
import { type Daemon, freePort } from './processes.js';
import type { Launch, RigState } from './rig.js';
import { until } from './wait.js';

const KINDS = { Application: 'applications', AppProject: 'appprojects', ApplicationSet: 'applicationsets' };

async function createResourceTypes(kube: Kube): Promise<void> {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  for (const [kind, plural] of Object.entries(KINDS)) {
    await kube.create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: `${plural}.argoproj.io` },
      spec: {
        group: 'argoproj.io',
        scope: 'Namespaced',
        names: { kind, plural },
        versions: [{ name: 'v1alpha1', served: true, storage: true, schema }],
      },
    });
  }
}

/** Returns an API token of the account `ci`. */
async function configure(kube: Kube, git: RigState['git']): Promise<string> {
  const labels = { 'app.kubernetes.io/part-of': 'argocd' };
  const create = (plural: string, name: string, body = {}): Promise<unknown> =>
    kube.create(`/api/v1/namespaces/argocd/${plural}`, { metadata: { name, labels }, ...body });
  const [secretKey, iat] = [randomUUID(), Math.floor(Date.now() / 1000)];

  for (const name of ['argocd', 'team-a']) await kube.create('/api/v1/namespaces', { metadata: { name } });
  await createResourceTypes(kube);
  await create('configmaps', 'argocd-cm', { data: { 'accounts.ci': 'apiKey' } });
  await create('configmaps', 'argocd-rbac-cm', { data: { 'policy.csv': 'g, ci, role:admin' } });
  for (const name of ['ssh-known-hosts', 'tls-certs', 'gpg-keys']) await create('configmaps', `argocd-${name}-cm`);
  await create('secrets', 'argocd-secret', {
    stringData: { 'server.secretkey': secretKey, 'accounts.ci.tokens': JSON.stringify([{ id: 'rig', iat }]) },
  });
  await create('secrets', 'git', {
    metadata: { name: 'git', labels: { 'argocd.argoproj.io/secret-type': 'repo-creds' } },
    stringData: { url: git.url, username: git.username, password: git.password },
  });
  await until('the AppProject resource', () =>
    kube.create('/apis/argoproj.io/v1alpha1/namespaces/argocd/appprojects', {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AppProject',
      metadata: { name: 'default' },
      spec: {
        sourceRepos: ['*'],
        sourceNamespaces: ['*'],
        destinations: [{ server: '*', namespace: '*' }],
        clusterResourceWhitelist: [{ group: '*', kind: '*' }],
      },
    }),
  );

  const unsigned = [
    { alg: 'HS256', typ: 'JWT' },
    { iss: 'argocd', sub: 'ci:apiKey', jti: 'rig', iat, nbf: iat },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${unsigned}.${createHmac('sha256', secretKey).update(unsigned).digest('base64url')}`;
}

export async function startArgo(
  { dir, git, kubernetes }: Pick<RigState, 'dir' | 'git' | 'kubernetes'>,
  launch: Launch,
): Promise<RigState['argo']> {
  const token = await configure(kubeClient(kubernetes), git);
  const [redis, repo, api, metrics, unused] = await Promise.all([
    freePort(),
    freePort(),
    freePort(),
    freePort(),
    freePort(),
  ]);
  launch('redis', 'redis-server', ['--bind', '127.0.0.1', '--port', `${redis}`, '--save', '', '--dir', dir]);
  for (const folder of ['tls', 'ssh', 'plugins', 'tmp']) mkdirSync(`${dir}/argo/${folder}`, { recursive: true });

  // The argocd binary holds every component; ARGOCD_BINARY_NAME picks one.
  const component = (name: string, args: string[]): Daemon =>
    launch(name, 'argocd', [`--redis=127.0.0.1:${redis}`, '--loglevel=warn', ...args], {
      ARGOCD_BINARY_NAME: name,
      // As a variable, since older versions have no such flag.
      ARGOCD_APPLICATION_CONTROLLER_COMMIT_SERVER: `127.0.0.1:${unused}`,
      ARGOCD_FAKE_IN_CLUSTER: 'true',
      ARGOCD_GPG_ENABLED: 'false',
      ARGOCD_TLS_DATA_PATH: `${dir}/argo/tls`,
      ARGOCD_SSH_DATA_PATH: `${dir}/argo/ssh`,
      ARGOCD_PLUGINSOCKFILEPATH: `${dir}/argo/plugins`,
      ARGOCD_ASK_PASS_SOCK: `${dir}/argo/askpass.sock`,
      ARGOCD_K8S_CLIENT_QPS: '500',
      ARGOCD_K8S_CLIENT_BURST: '1000',
      GRPC_ENABLE_TXT_SERVICE_CONFIG: 'false',
      HOSTNAME: 'rig-0',
      KUBECONFIG: kubernetes.kubeconfig,
      TMPDIR: `${dir}/argo/tmp`,
    });
  const asClient = [`--repo-server=127.0.0.1:${repo}`, '--repo-server-plaintext', '--application-namespaces=team-*'];
  const listen = (port: number, metricsPort: number): string[] => [
    '--address=127.0.0.1',
    `--port=${port}`,
    '--metrics-address=127.0.0.1',
    `--metrics-port=${metricsPort}`,
  ];
  component('argocd-repo-server', [...listen(repo, await freePort()), '--disable-tls']);
  // `--metrics-port` takes no address, so this one port listens on every interface.
  component('argocd-application-controller', [...asClient, `--metrics-port=${await freePort()}`]);
  const url = `http://127.0.0.1:${api}`;
  await component('argocd-server', [
    ...listen(api, metrics),
    ...asClient,
    '--insecure',
    `--dex-server=http://127.0.0.1:${unused}`,
  ]).ready(
    async () => (await fetch(`${url}/api/v1/applications`, { headers: { authorization: `Bearer ${token}` } })).ok,
  );
  return { url, token };
}
