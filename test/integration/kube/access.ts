import { connectKube, type Kube } from '../../../src/kube/client.js';
import { type Rig, scratchDir, uniqueName, writeKubeconfig } from '../../support/index.js';

export function kubeAt(rig: Rig, access: { url?: string; token?: string } = {}): Kube {
  const path = `${scratchDir('kube')}/config`;
  return connectKube({ kubeconfig: writeKubeconfig(path, rig.dir, { ...rig.kubernetes, ...access }) });
}

/** A service account with no rights, and the means to give it some: in a namespace, or else everywhere. */
export async function newAccount(
  rig: Rig,
): Promise<{ token: string; grant(rules: object[], namespace?: string): Promise<void> }> {
  const account = uniqueName('account');
  const accounts = '/api/v1/namespaces/default/serviceaccounts';
  await rig.kube.create(accounts, { metadata: { name: account } });
  const { status } = await rig.kube.create(`${accounts}/${account}/token`, { spec: {} });
  return {
    token: status.token,
    async grant(rules, namespace) {
      const [rbac, name] = ['/apis/rbac.authorization.k8s.io/v1', uniqueName('role')];
      await rig.kube.create(`${rbac}/clusterroles`, { metadata: { name }, rules });
      await rig.kube.create(
        namespace ? `${rbac}/namespaces/${namespace}/rolebindings` : `${rbac}/clusterrolebindings`,
        {
          metadata: { name },
          roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name },
          subjects: [{ kind: 'ServiceAccount', name: account, namespace: 'default' }],
        },
      );
    },
  };
}

export function installKind(rig: Rig, group: string, kind: string, subresources?: object): Promise<unknown> {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1alpha1', served: true, storage: true, schema, subresources }];
  return rig.kube
    .create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
    })
    .catch((error) => (error.status === 409 ? undefined : Promise.reject(error)));
}
