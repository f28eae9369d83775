import { parseAppId } from '../../domain/common/app-id.js';
import type { Access, Kube } from '../../kube/client.js';
import { resourcePath } from '../../kube/paths.js';
import { WORKLOAD_KINDS } from '../workloads.js';

interface Need extends Omit<Access, 'verb'> {
  verbs: string[];
  purpose: string;
}

const ARGO = 'argoproj.io';

/** Asks the API server which of slipway's needs it would refuse. */
export async function missingPermissions(kube: Kube, argoNamespace: string, app?: string): Promise<string[]> {
  const appNamespace = app ? parseAppId(app).namespace : argoNamespace;
  const { Rollout, ...builtIn } = WORKLOAD_KINDS;
  const argoApi = await kube.get<{ resources: { name: string }[] }>(resourcePath({ ...Rollout, plural: '' }));
  const hasRollouts = argoApi?.resources.some(({ name }) => name === Rollout.plural);
  const applications = { group: ARGO, resource: 'applications' };
  const needs: Need[] = [
    {
      ...applications,
      verbs: ['get', 'patch'],
      namespace: appNamespace,
      purpose: 'read, refresh and sync Applications',
    },
    {
      ...applications,
      verbs: ['list', 'watch'],
      // Outside Argo CD's namespace, an Application is seen only by the watch of all namespaces.
      namespace: appNamespace === argoNamespace ? argoNamespace : undefined,
      purpose: 'follow Applications',
    },
    { group: ARGO, resource: 'appprojects', verbs: ['get'], namespace: argoNamespace, purpose: 'see sync windows' },
    ...[...Object.values(builtIn), ...(hasRollouts ? [Rollout] : [])].map(({ group, plural }) => ({
      group,
      resource: plural,
      verbs: ['list', 'watch'],
      purpose: 'judge workloads by their pods',
    })),
    { resource: 'events', verbs: ['list'], purpose: 'tell a failed probe from a crash' },
  ];
  return (await Promise.all(needs.map((need) => adviceOn(kube, need)))).flat();
}

async function adviceOn(kube: Kube, { verbs, purpose, ...target }: Need): Promise<string[]> {
  const allowed = await Promise.all(verbs.map((verb) => kube.may({ ...target, verb })));
  const missing = verbs.filter((_, index) => !allowed[index]);
  if (!missing.length) return [];
  const rule = `{apiGroups: ["${target.group ?? ''}"], resources: [${target.resource}], verbs: [${missing.join(', ')}]}`;
  const role = target.namespace ? `ClusterRole, or its Role in ${target.namespace}` : 'ClusterRole';
  return [`To ${purpose}, add ${rule} to slipway's ${role}.`];
}
