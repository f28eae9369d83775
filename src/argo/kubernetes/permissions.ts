import { parseAppId } from '../../domain/common/app-id.js';
import type { Access, Kube } from '../../kube/client.js';
import type { Resource } from '../../kube/paths.js';
import { WATCHED_KINDS } from '../workloads.js';

interface Permission extends Omit<Access, 'verb'> {
  verbs: string[];
  purpose: string;
}

const ARGO_GROUP = 'argoproj.io';

/** Asks the API server which of the rights that slipway needs it would refuse, and says how to grant each. */
export async function missingPermissions(kube: Kube, argoNamespace: string, app?: string): Promise<string[]> {
  const appNamespace = app ? parseAppId(app).namespace : argoNamespace;
  const workloads = await installedKinds(kube);
  const applications = { group: ARGO_GROUP, resource: 'applications' };
  const needs: Permission[] = [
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
    {
      group: ARGO_GROUP,
      resource: 'appprojects',
      verbs: ['get'],
      namespace: argoNamespace,
      purpose: 'see sync windows',
    },
    {
      resource: 'configmaps',
      name: 'argocd-cm',
      verbs: ['get'],
      namespace: argoNamespace,
      purpose: "see global projects' sync windows",
    },
    ...workloads.map(({ group, plural }) => ({
      group,
      resource: plural,
      verbs: ['list', 'watch'],
      purpose: 'judge workloads by their pods',
    })),
    { resource: 'events', verbs: ['list'], purpose: 'tell a failed probe from a crash' },
  ];
  return (await Promise.all(needs.map((permission) => adviceIfMissing(kube, permission)))).flat();
}

async function installedKinds(kube: Kube): Promise<Resource[]> {
  const kinds = Object.values(WATCHED_KINDS).map(async (kind) => {
    const isCustom = kind.group?.includes('.');
    const isInstalled = !isCustom || (await kube.servedResources(kind)).some(({ name }) => name === kind.plural);
    return isInstalled ? [kind] : [];
  });
  return (await Promise.all(kinds)).flat();
}

async function adviceIfMissing(kube: Kube, { verbs, purpose, ...target }: Permission): Promise<string[]> {
  const allowed = await Promise.all(verbs.map((verb) => kube.may({ ...target, verb })));
  const missing = verbs.filter((_, index) => !allowed[index]);
  if (!missing.length) return [];
  const names = target.name ? `resourceNames: [${target.name}], ` : '';
  const rule = `{apiGroups: ["${target.group ?? ''}"], resources: [${target.resource}], ${names}verbs: [${missing.join(', ')}]}`;
  const role = target.namespace ? `ClusterRole, or its Role in ${target.namespace}` : 'ClusterRole';
  return [`To ${purpose}, add ${rule} to slipway's ${role}.`];
}
