// Which ConfigMaps and Secrets a pod names. It reads a whole spec, before slipway drops the environment and the volumes.
import { containersOf, type PodSpec } from './cluster.js';

/** The fields that refer to one, in `env[].valueFrom`, `envFrom[]`, a volume of any type or a projection. */
const KIND_OF_FIELD = new Map([
  ['configMap', 'ConfigMap'],
  ['configMapRef', 'ConfigMap'],
  ['configMapKeyRef', 'ConfigMap'],
  ['secret', 'Secret'],
  ['secretName', 'Secret'],
  ['secretRef', 'Secret'],
  ['secretKeyRef', 'Secret'],
  ['nodePublishSecretRef', 'Secret'],
  ['imagePullSecrets', 'Secret'],
]);

/** Each as `Kind/name`, once. */
export function settingsNamedIn(spec: PodSpec | undefined): string[] {
  const { volumes, imagePullSecrets } = (spec ?? {}) as Record<string, unknown>;
  const environments = containersOf(spec).map((container) => {
    const { env, envFrom } = container as { env?: unknown; envFrom?: unknown };
    return [env, envFrom];
  });
  return [...new Set(referencesIn({ volumes, imagePullSecrets, environments }))];
}

/** `kind` is set inside a reference. */
function referencesIn(value: unknown, kind?: string): string[] {
  if (typeof value === 'string') return kind ? [`${kind}/${value}`] : [];
  if (typeof value !== 'object' || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item) => referencesIn(item, kind));
  return Object.entries(value).flatMap(([field, inner]) =>
    referencesIn(inner, field === 'name' ? kind : KIND_OF_FIELD.get(field)),
  );
}
