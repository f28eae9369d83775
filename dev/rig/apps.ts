// Creates apps for tests and demos: a chart or manifests in git, and an Application for them.
import { randomBytes } from 'node:crypto';
import type { V1Deployment } from '@kubernetes/client-node';
import { type Files, pushFiles, repoUrl } from './repos.js';
import type { Rig } from './rig.js';
import { until } from './wait.js';

export type AppKind = 'helm' | 'kustomize' | 'plain';

export interface AppOptions {
  /** Default: the app's name. */
  repo?: string;
  /** The Application's namespace. Its workloads go to `default`. */
  namespace?: string;
  /** Default: `MANAGED`. `slipway/settle` is 1s unless these set it; `DEFAULT_SETTLE` leaves it to slipway. */
  annotations?: Record<string, string | undefined>;
  /** Replaces top-level fields of the Application's spec. */
  spec?: object;
}

export const MANAGED = { 'slipway/managed': 'true' };
export const DEFAULT_SETTLE = { 'slipway/settle': undefined };
export const uniqueName = (prefix = 'app'): string => `${prefix}-${randomBytes(3).toString('hex')}`;
export const imageOf = (name: string): string => `registry.example.com/shop/${name}`;
export const appsPath = (namespace = 'argocd'): string =>
  `/apis/argoproj.io/v1alpha1/namespaces/${namespace}/applications`;

export const deployment = (name: string, image: string, replicas = 2): string => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  replicas: ${replicas}
  selector:
    matchLabels: {app: ${name}}
  template:
    metadata:
      labels: {app: ${name}}
    spec:
      containers:
        - name: app
          image: ${image}
          readinessProbe: {httpGet: {path: /readyz, port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
          livenessProbe:
            httpGet: {path: /healthz, port: 8080}
            periodSeconds: 1
            timeoutSeconds: 5
            terminationGracePeriodSeconds: 1
          resources:
            limits: {memory: 64Mi}
`;

/** The files of an application, under apps/<name>/. */
export function appFiles(name: string, kind: AppKind = 'helm', tag = 'v1'): Record<string, string> {
  const image = imageOf(name);
  const files = {
    helm: {
      'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: 0.1.0\n`,
      'values.yaml': `# Settings of ${name}\nimage:\n  repository: ${image}\n  tag: ${tag} # set by CI\n`,
      'templates/deployment.yaml': deployment(name, '"{{ .Values.image.repository }}:{{ .Values.image.tag }}"'),
    },
    kustomize: {
      'kustomization.yaml': `resources:\n  - deployment.yaml\nimages:\n  - name: ${image}\n    newTag: ${tag} # set by CI\n`,
      'deployment.yaml': deployment(name, image),
    },
    plain: { 'deployment.yaml': deployment(name, `${image}:${tag}`) },
  }[kind];
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [`apps/${name}/${path}`, content]));
}

export function createApp(rig: Rig, name: string, options: AppOptions = {}): Promise<unknown> {
  const { repo = name, namespace, annotations = MANAGED, spec } = options;
  return rig.kube.create(appsPath(namespace), {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name, annotations: { 'slipway/settle': '1s', ...annotations } },
    spec: {
      project: 'default',
      source: { repoURL: repoUrl(rig, repo), path: `apps/${name}`, targetRevision: 'main' },
      destination: { server: 'https://kubernetes.default.svc', namespace: 'default' },
      syncPolicy: { automated: { prune: true } },
      ...spec,
    },
  });
}

export async function untilHealthy(
  rig: Rig,
  name: string,
  { namespace, seconds }: { namespace?: string; seconds?: number } = {},
): Promise<void> {
  const isHealthy = async (): Promise<boolean> => {
    const { status } = await rig.kube.get(`${appsPath(namespace)}/${name}`);
    return (
      status?.sync?.status === 'Synced' &&
      status.health?.status === 'Healthy' &&
      status.operationState?.phase === 'Succeeded'
    );
  };
  await until(`${name} to be synced and healthy`, isHealthy, seconds);
}

export interface SampleOptions extends AppOptions {
  /** Default: a unique one. */
  name?: string;
  kind?: AppKind;
  /** More files, or other contents for the sample's own. */
  files?: Files | ((name: string) => Files);
}

/** A healthy, managed Application at tag v1. Returns its name, which is also its repository's. */
export async function sampleApp(rig: Rig, options: SampleOptions = {}): Promise<string> {
  const { name = uniqueName(), repo = name, kind, files } = options;
  pushFiles(rig, repo, { ...appFiles(name, kind), ...(typeof files === 'function' ? files(name) : files) });
  await createApp(rig, name, options);
  await untilHealthy(rig, name, options);
  return name;
}

/** Healthy, managed Applications `<repo>-0`, `<repo>-1`, … at tag v1, all in one repository. Returns their names. */
export async function monorepo(rig: Rig, repo: string, count: number): Promise<string[]> {
  const names = Array.from({ length: count }, (_, index) => `${repo}-${index}`);
  pushFiles(rig, repo, Object.assign({}, ...names.map((name) => appFiles(name, 'plain'))));
  for (const name of names) await createApp(rig, name, { repo });
  for (const name of names) await untilHealthy(rig, name, { seconds: 240 });
  return names;
}

/** Deletes the Application, and has Argo CD delete its workloads. */
export async function removeApp(rig: Rig, name: string): Promise<void> {
  const path = `${appsPath()}/${name}`;
  await rig.kube.patch(path, { metadata: { finalizers: ['resources-finalizer.argocd.argoproj.io/background'] } });
  await rig.kube.remove(path);
}

/** Has Argo CD look at git now. */
export function refresh(
  rig: Rig,
  name: string,
  namespace?: string,
): Promise<{ metadata: { resourceVersion: string } }> {
  const annotations = { 'argocd.argoproj.io/refresh': 'normal' };
  return rig.kube.patch(`${appsPath(namespace)}/${name}`, { metadata: { annotations } });
}

/** The images in the template of the Deployment `name`. */
export async function liveImages(rig: Rig, name: string): Promise<string[]> {
  const { spec } = await rig.kube.get<V1Deployment>(`/apis/apps/v1/namespaces/default/deployments/${name}`);
  return spec?.template.spec?.containers.flatMap(({ image }) => image ?? []) ?? [];
}
