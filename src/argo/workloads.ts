// Which objects are an Application's workloads, whichever way they are read.
import type { Application, ResourceRef } from '../domain/common/application.js';
import type { Pod, Workload, WorkloadKind, WorkloadObject } from '../domain/common/cluster.js';
import type { Resource } from '../kube/paths.js';

/** `needs` is what else must be seen to find a kind's template and pods. */
export const WORKLOAD_KINDS: Record<WorkloadKind, Resource & { needs: WorkloadKind[] }> = {
  Pod: { version: 'v1', plural: 'pods', needs: [] },
  ReplicaSet: { group: 'apps', version: 'v1', plural: 'replicasets', needs: ['Pod'] },
  Deployment: { group: 'apps', version: 'v1', plural: 'deployments', needs: ['ReplicaSet', 'Pod'] },
  StatefulSet: { group: 'apps', version: 'v1', plural: 'statefulsets', needs: ['Pod'] },
  DaemonSet: { group: 'apps', version: 'v1', plural: 'daemonsets', needs: ['Pod'] },
  Job: { group: 'batch', version: 'v1', plural: 'jobs', needs: ['Pod'] },
  CronJob: { group: 'batch', version: 'v1', plural: 'cronjobs', needs: ['Job', 'Pod'] },
  Rollout: {
    group: 'argoproj.io',
    version: 'v1alpha1',
    plural: 'rollouts',
    needs: ['Deployment', 'ReplicaSet', 'Pod'],
  },
};

export interface WorkloadRef {
  key: string;
  kind: WorkloadKind;
  hook: boolean;
}

/** Where a transport keeps live objects. */
export interface LiveObjects {
  get(key: string): WorkloadObject | undefined;
  podsOf(key: string): Pod[];
  /** The ReplicaSets or Jobs through which the workload owns pods. */
  podOwnersOf(key: string): WorkloadObject[];
}

export function keyOf(kind: string, { namespace, name }: { namespace?: string; name: string }): string {
  return `${kind}/${namespace ?? ''}/${name}`;
}

/** Another group's kind of the same name, such as OpenKruise's StatefulSet, is not one. */
export function isWorkload<T extends ResourceRef>(resource: T): resource is T & { kind: WorkloadKind } {
  const { kind, group } = resource;
  return Object.hasOwn(WORKLOAD_KINDS, kind) && (WORKLOAD_KINDS[kind as WorkloadKind].group ?? '') === (group ?? '');
}

/** The workloads among the Application's resources, and the hooks of its last operation. */
export function workloadRefs({ status }: Application): WorkloadRef[] {
  const hooks = status?.operationState?.syncResult?.resources?.filter(({ hookType }) => hookType) ?? [];
  const resources = [...(status?.resources ?? []), ...hooks.map((hook) => ({ ...hook, hook: true }))];
  const refs = new Map<string, WorkloadRef>();
  for (const resource of resources.filter(isWorkload)) {
    const key = keyOf(resource.kind, resource);
    refs.set(key, { key, kind: resource.kind, hook: resource.hook ?? false });
  }
  return [...refs.values()];
}

/** The object whose pod template an Argo Rollout borrows. */
export function templateKey({ metadata: { namespace }, spec }: WorkloadObject): string | undefined {
  return spec?.workloadRef && keyOf(spec.workloadRef.kind, { namespace, name: spec.workloadRef.name });
}

export function workloadsOf(refs: WorkloadRef[], live: LiveObjects): Workload[] {
  return refs.flatMap(({ key, kind, hook }) => {
    const own = live.get(key);
    if (!own) return [];
    const lenderKey = templateKey(own);
    const lender = lenderKey === undefined ? undefined : live.get(lenderKey);
    const object = lender ? { ...own, spec: { ...own.spec, template: lender.spec?.template } } : own;
    const pods = live.podsOf(key).sort((one, other) => (one.metadata.name < other.metadata.name ? -1 : 1));
    return [{ kind, hook, object, pods, owners: live.podOwnersOf(key), ...(lender && { lender }) }];
  });
}
