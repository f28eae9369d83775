import type { Pod, WorkloadObject } from '../../domain/common/cluster.js';
import { keyOf, type LiveObjects, templateKey, type WatchedKind } from '../workloads.js';

/** The longest chain is a pod, its Job and that one's CronJob, or the like. The bound also ends a cycle of owners. */
const MAX_OWNER_DEPTH = 2;

class MultiMap {
  private readonly sets = new Map<string, Set<string>>();

  get(key: string): string[] {
    return [...(this.sets.get(key) ?? [])];
  }

  add(key: string, value: string): void {
    this.sets.set(key, (this.sets.get(key) ?? new Set<string>()).add(value));
  }

  delete(key: string, value: string): void {
    const set = this.sets.get(key);
    if (set?.delete(value) && !set.size) this.sets.delete(key);
  }
}

/** The cluster's workloads and pods, indexed both ways: a change costs work for its own Applications only. */
export class Topology implements LiveObjects {
  private readonly objects = new Map<string, WorkloadObject>();
  private readonly childrenByUid = new MultiMap();
  private readonly borrowersByKey = new MultiMap();
  private readonly podsByKnativeService = new MultiMap();
  private readonly appsByKey = new MultiMap();
  private readonly keysByApp = new Map<string, string[]>();

  get(key: string): WorkloadObject | undefined {
    return this.objects.get(key);
  }

  podsOf(key: string, depth = MAX_OWNER_DEPTH): Pod[] {
    const object = this.objects.get(key);
    if (!object) return [];
    if (key.startsWith('Pod/')) return [object];
    if (key.startsWith('Service/'))
      return this.podsByKnativeService.get(key).flatMap((pod) => this.objects.get(pod) ?? []);
    const children = depth ? this.childrenByUid.get(object.metadata.uid ?? '') : [];
    return children.flatMap((child) => this.podsOf(child, depth - 1));
  }

  podOwnersOf(key: string): WorkloadObject[] {
    const children = this.childrenByUid.get(this.objects.get(key)?.metadata.uid ?? '');
    return children
      .filter((child) => !child.startsWith('Pod/') && this.podsOf(child, 1).length > 0)
      .flatMap((child) => this.objects.get(child) ?? []);
  }

  /** Says which workloads are this Application's. */
  claim(app: string, keys: string[]): void {
    for (const key of this.keysByApp.get(app) ?? []) this.appsByKey.delete(key, app);
    for (const key of keys) this.appsByKey.add(key, app);
    if (keys.length) this.keysByApp.set(app, keys);
    else this.keysByApp.delete(app);
  }

  /** Stores or removes an object, and returns the Applications that it was or is part of. */
  apply(kind: WatchedKind, object: WorkloadObject, exists: boolean): Set<string> {
    const key = keyOf(kind, object.metadata);
    const before = this.appsOf(key);
    this.index(key, 'delete');
    if (exists) this.objects.set(key, object);
    else this.objects.delete(key);
    this.index(key, 'add');
    const borrowing = this.borrowersByKey.get(key).flatMap((borrower) => this.appsByKey.get(borrower));
    return new Set([...before, ...this.appsOf(key), ...borrowing]);
  }

  private index(key: string, action: 'add' | 'delete'): void {
    const object = this.objects.get(key);
    for (const { uid } of object?.metadata.ownerReferences ?? []) if (uid) this.childrenByUid[action](uid, key);
    const lender = object && templateKey(object);
    if (lender) this.borrowersByKey[action](lender, key);
    const service = this.knativeServiceOf(key);
    if (service) this.podsByKnativeService[action](service, key);
  }

  /** Knative owns its pods through kinds that slipway does not watch, but labels each. */
  private knativeServiceOf(key: string): string | undefined {
    const { namespace, labels } = this.objects.get(key)?.metadata ?? {};
    const name = key.startsWith('Pod/') ? labels?.['serving.knative.dev/service'] : undefined;
    return name && keyOf('Service', { namespace, name });
  }

  private appsOf(key: string, depth = MAX_OWNER_DEPTH): string[] {
    const { namespace, ownerReferences = [] } = this.objects.get(key)?.metadata ?? {};
    const owners = depth ? ownerReferences.map(({ kind, name }) => keyOf(kind, { namespace, name })) : [];
    const ofService = this.appsByKey.get(this.knativeServiceOf(key) ?? '');
    return [...this.appsByKey.get(key), ...ofService, ...owners.flatMap((owner) => this.appsOf(owner, depth - 1))];
  }
}
