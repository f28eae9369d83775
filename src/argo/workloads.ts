// Which objects are an Application's workloads, whichever way they are read.
import type { Application, ResourceRef } from '../domain/common/application.js';
import {
  type Pod,
  type Workload,
  WORKLOAD_GROUPS,
  type WorkloadKind,
  type WorkloadObject,
} from '../domain/common/cluster.js';
import { isPrimary } from '../domain/judge/kinds/flagger.js';
import type { Resource } from '../kube/paths.js';

/** A Flagger Canary is no workload, but tells how one is being rolled. */
export type WatchedKind = WorkloadKind | 'Canary';

interface WatchedResource extends Resource {
  /** What else must be seen to find the kind's template and pods. */
  needs: WatchedKind[];
  /** Watched only once an app has one. Without the right to, the app is judged on the rest. */
  isOptional?: true;
}

const groups = WORKLOAD_GROUPS;
export const WATCHED_KINDS: Record<WatchedKind, WatchedResource> = {
  Pod: { version: 'v1', plural: 'pods', needs: [] },
  ReplicaSet: { group: groups.ReplicaSet, version: 'v1', plural: 'replicasets', needs: ['Pod'] },
  Deployment: { group: groups.Deployment, version: 'v1', plural: 'deployments', needs: ['ReplicaSet', 'Pod'] },
  StatefulSet: { group: groups.StatefulSet, version: 'v1', plural: 'statefulsets', needs: ['Pod'] },
  DaemonSet: { group: groups.DaemonSet, version: 'v1', plural: 'daemonsets', needs: ['Pod'] },
  Job: { group: groups.Job, version: 'v1', plural: 'jobs', needs: ['Pod'] },
  CronJob: { group: groups.CronJob, version: 'v1', plural: 'cronjobs', needs: ['Job', 'Pod'] },
  Rollout: {
    group: groups.Rollout,
    version: 'v1alpha1',
    plural: 'rollouts',
    needs: ['Deployment', 'ReplicaSet', 'Pod'],
  },
  Service: { group: groups.Service, version: 'v1', plural: 'services', needs: ['Pod'], isOptional: true },
  ScaledJob: {
    group: groups.ScaledJob,
    version: 'v1alpha1',
    plural: 'scaledjobs',
    needs: ['Job', 'Pod'],
    isOptional: true,
  },
  Canary: { group: 'flagger.app', version: 'v1beta1', plural: 'canaries', needs: [], isOptional: true },
};

export interface WorkloadRef {
  key: string;
  kind: WatchedKind;
  hook: boolean;
  /** The name that Flagger's copy of one of the app's workloads would have. Mostly there is none. */
  mayBePrimary?: true;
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

/** Another group's kind of the same name, such as OpenKruise's StatefulSet, is not. */
export function isWatched<T extends ResourceRef>(resource: T): resource is T & { kind: WatchedKind } {
  const { kind, group } = resource;
  return Object.hasOwn(WATCHED_KINDS, kind) && (WATCHED_KINDS[kind as WatchedKind].group ?? '') === (group ?? '');
}

/** Those among the Application's resources, and the hooks of its last operation. */
export function workloadRefs({ status }: Application): WorkloadRef[] {
  const hooks = status?.operationState?.syncResult?.resources?.filter(({ hookType }) => hookType) ?? [];
  const resources = [...(status?.resources ?? []), ...hooks.map((hook) => ({ ...hook, hook: true }))];
  const refs = new Map<string, WorkloadRef>();
  for (const resource of resources.filter(isWatched)) {
    const { kind, hook = false } = resource;
    const key = keyOf(kind, resource);
    refs.set(key, { key, kind, hook });
    const primaryKey = `${key}-primary`;
    const flaggerCanRollIt = kind === 'Deployment' || kind === 'DaemonSet';
    if (flaggerCanRollIt && !refs.has(primaryKey))
      refs.set(primaryKey, { key: primaryKey, kind, hook, mayBePrimary: true });
  }
  return [...refs.values()];
}

/** The object whose pod template an Argo Rollout borrows. */
export function templateKey({ metadata: { namespace }, spec }: WorkloadObject): string | undefined {
  return spec?.workloadRef && keyOf(spec.workloadRef.kind, { namespace, name: spec.workloadRef.name });
}

function canariesByTarget(refs: WorkloadRef[], live: LiveObjects): Map<string, WorkloadObject> {
  const canaries = refs.flatMap(({ kind, key }) => (kind === 'Canary' ? (live.get(key) ?? []) : []));
  return new Map(
    canaries.map((canary) => {
      const { kind = 'Deployment', name = '' } = canary.spec?.targetRef ?? {};
      return [keyOf(kind, { namespace: canary.metadata.namespace, name }), canary];
    }),
  );
}

export function workloadsOf(refs: WorkloadRef[], live: LiveObjects): Workload[] {
  const canaries = canariesByTarget(refs, live);
  return refs.flatMap(({ key, kind, hook, mayBePrimary }) => {
    const own = live.get(key);
    if (!own || kind === 'Canary' || (mayBePrimary && !isPrimary(own))) return [];
    const lenderKey = templateKey(own);
    const lender = lenderKey === undefined ? undefined : live.get(lenderKey);
    const object = lender ? { ...own, spec: { ...own.spec, template: lender.spec?.template } } : own;
    const pods = live.podsOf(key).sort((one, other) => (one.metadata.name < other.metadata.name ? -1 : 1));
    const canary = kind === 'Service' ? undefined : canaries.get(key);
    return [
      { kind, hook, object, pods, owners: live.podOwnersOf(key), ...(lender && { lender }), ...(canary && { canary }) },
    ];
  });
}
