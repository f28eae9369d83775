import type { V1Pod } from '@kubernetes/client-node';
import type { Rig } from '../../dev/rig/rig.js';
import { until } from '../../dev/rig/wait.js';

const API = '/apis/admissionregistration.k8s.io/v1beta1';

export interface ImageRewrite {
  /** The container's place in the pod. */
  index: number;
  from: string;
  to: string;
}

/** Has the API server replace part of an image in each new pod with the label `app: name`. */
export async function rewriteImages({ kube }: Rig, name: string, { index, from, to }: ImageRewrite): Promise<void> {
  const labels = { app: name };
  const image = `object.spec.containers[${index}].image.replace('${from}', '${to}')`;
  const expression = `[JSONPatch{op: 'replace', path: '/spec/containers/${index}/image', value: ${image}}]`;
  await kube.create(`${API}/mutatingadmissionpolicies`, {
    metadata: { name },
    spec: {
      matchConstraints: {
        resourceRules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods'] }],
        objectSelector: { matchLabels: labels },
      },
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
      reinvocationPolicy: 'Never',
    },
  });
  await kube.create(`${API}/mutatingadmissionpolicybindings`, { metadata: { name }, spec: { policyName: name } });

  const containers = Array.from({ length: index + 1 }, (_, place) => ({ name: `c${place}`, image: from }));
  const trial = { metadata: { name, labels }, spec: { containers } };
  await until('the policy to take effect', async () => {
    const { spec } = await kube.create<V1Pod>('/api/v1/namespaces/default/pods?dryRun=All', trial);
    return spec?.containers[index]?.image === to;
  });
}
