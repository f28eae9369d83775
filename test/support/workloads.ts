// Helm templates for the sample app, which run on both nodes. Each is a value for `sampleApp`'s `files`.
import { imageOf } from '../../dev/rig/apps.js';

export const TAG = '{{ .Values.image.tag }}';
export const NO_PROBE = { readinessProbe: undefined };

/** Template text that renders as `then` at the tag `tag`. Its backquotes survive JSON.stringify. */
export const atTag = (tag: string, then: string, otherwise = ''): string =>
  `{{ if eq .Values.image.tag \`${tag}\` }}${then}{{ else }}${otherwise}{{ end }}`;

export const template = (name: string, file: string, body: string | object): Record<string, string> => ({
  [`apps/${name}/templates/${file}.yaml`]: typeof body === 'string' ? body : JSON.stringify(body),
});

export const probe = (path: '/healthz' | '/readyz', more: object = {}): object => ({
  httpGet: { path, port: 8080 },
  periodSeconds: 1,
  timeoutSeconds: 5,
  ...more,
});

export const appContainer = (name: string, more: object = {}): object => ({
  name: 'app',
  image: `${imageOf(name)}:${TAG}`,
  readinessProbe: probe('/readyz'),
  ...more,
});

/** Each field is merged into the part that it names. */
export interface WorkloadOptions {
  kind?: 'Deployment' | 'StatefulSet' | 'DaemonSet';
  spec?: object;
  pod?: object;
  container?: object;
}

/** The manifest of a workload with one pod. */
export function workload(name: string, { kind = 'Deployment', spec, pod, container }: WorkloadOptions = {}): object {
  const labels = { app: name };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [appContainer(name, container)], ...pod } },
      ...spec,
    },
  };
}

/** Replaces the sample app's Deployment. */
export const mainWorkload = (name: string, options?: WorkloadOptions): Record<string, string> =>
  template(name, 'deployment', workload(name, options));

export function hook(
  name: string,
  phase: string,
  image: string,
  policy = 'BeforeHookCreation',
): Record<string, string> {
  const annotations = { 'argocd.argoproj.io/hook': phase, 'argocd.argoproj.io/hook-delete-policy': policy };
  const containers = [{ name: 'job', image, args: ['--job'] }];
  return template(name, 'hook', {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: `${name}-hook`, annotations },
    spec: { backoffLimit: 0, template: { spec: { restartPolicy: 'Never', containers } } },
  });
}
