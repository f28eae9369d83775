import { mapBounded } from '../../async.js';
import { appId } from '../../domain/common/app-id.js';
import type { Application, Health, ResourceRef } from '../../domain/common/application.js';
import type { AppView, WorkloadObject } from '../../domain/common/cluster.js';
import { hasCode } from '../../net/errors.js';
import { trimWorkload } from '../fields.js';
import { isWatched, keyOf, WATCHED_KINDS, workloadRefs, workloadsOf } from '../workloads.js';
import type { ArgoApi } from './api.js';

const READS_AT_ONCE = 8;
/** The longest chain is from a Knative Service to its pods. The bound also ends a cycle of owners. */
const MAX_OWNER_DEPTH = 5;

/** A node of Argo CD's resource tree. One that is yet to be created has no uid. */
export interface TreeNode extends ResourceRef {
  uid?: string;
  resourceVersion?: string;
  parentRefs?: { uid?: string }[];
  health?: Health;
}

/** The live manifests of one Application's workloads and pods. The tree has no templates, exit codes or probes. */
export class Manifests {
  /** `version` is the node's when it was read. No `object` means that it was gone by then. */
  private byUid = new Map<string | undefined, { version?: string; object?: WorkloadObject; isForbidden?: boolean }>();

  constructor(private readonly api: ArgoApi) {}

  /**
   * Reads the nodes that have changed. With `rereadWorkloads` also the workloads that have not:
   * Argo CD does not rebuild the tree when only a workload's status changes.
   */
  async view(app: Application, tree: TreeNode[], rereadWorkloads: boolean): Promise<AppView> {
    const refs = workloadRefs(app);
    const nodes = tree.filter((node) => node.uid && isWatched(node));
    const byKey = new Map(nodes.map((node) => [keyOf(node.kind, node), node]));
    const workloads = new Set(refs.flatMap(({ key }) => byKey.get(key) ?? []));
    const descendants = new Descendants(tree.filter(({ uid }) => uid));
    const wanted = new Set(
      [...workloads].flatMap((node) => [node, ...descendants.podOwners(node), ...descendants.pods(node)]),
    );
    await this.load(appId(app), [...wanted], (node) => rereadWorkloads && workloads.has(node));
    const objectOf = (node?: TreeNode): WorkloadObject | undefined => this.byUid.get(node?.uid)?.object;
    const isForbidden = (node: TreeNode): boolean => this.byUid.get(node.uid)?.isForbidden === true;
    if ([...workloads].some((node) => isForbidden(node) && isWatched(node) && !WATCHED_KINDS[node.kind].isOptional))
      return { app: withHealth(app, tree) };

    // Pods whose owner cannot be read belong to no version, so they count as hidden too.
    const readablePods = (node?: TreeNode): TreeNode[] =>
      descendants.podOwners(node).some(isForbidden) ? [] : descendants.pods(node);
    return {
      app: withHealth(app, tree),
      workloads: workloadsOf(refs, {
        get: (key) => objectOf(byKey.get(key)),
        podsOf: (key) => readablePods(byKey.get(key)).flatMap((pod) => objectOf(pod) ?? []),
        podOwnersOf: (key) => descendants.podOwners(byKey.get(key)).flatMap((owner) => objectOf(owner) ?? []),
      }),
    };
  }

  private async load(app: string, nodes: TreeNode[], mustReread: (node: TreeNode) => boolean): Promise<void> {
    const known = this.byUid;
    const current = (this.byUid = new Map(nodes.map(({ uid }) => [uid, known.get(uid) ?? {}])));
    const stale = nodes.filter((node) => {
      const { version, object } = known.get(node.uid) ?? {};
      return mustReread(node) || ![version, object?.metadata.resourceVersion].includes(node.resourceVersion ?? '');
    });
    await mapBounded(stale, READS_AT_ONCE, async (node) => {
      const version = node.resourceVersion;
      try {
        current.set(node.uid, { version, object: await this.read(app, node) });
      } catch (error) {
        // From 3.5 Argo CD reads as the account that it syncs with, which may be allowed Deployments and no pods.
        if (!hasCode(error, 403, 500) || !error.message.includes(' is forbidden: ')) throw error;
        current.set(node.uid, { version, isForbidden: true });
      }
    });
  }

  private async read(app: string, node: TreeNode): Promise<WorkloadObject | undefined> {
    const { kind, name } = node;
    try {
      const object = trimWorkload(kind, await this.api.liveResource<WorkloadObject>(app, node));
      // The name may have passed to a new object, whose pods the tree does not show yet.
      return object.metadata.uid === node.uid ? object : undefined;
    } catch (error) {
      // Gone from the tree, or from the cluster. The code alone could also mean that the cluster is unknown.
      const signs = ['not found as part of', `"${name}" not found`];
      if (hasCode(error, 400, 404, 500) && signs.some((sign) => error.message.includes(sign))) return undefined;
      throw error;
    }
  }
}

/** Follows the tree's owner references downward. */
class Descendants {
  private readonly childrenByUid = new Map<string | undefined, TreeNode[]>();

  constructor(nodes: TreeNode[]) {
    for (const node of nodes) {
      for (const { uid } of node.parentRefs ?? []) {
        if (!this.childrenByUid.has(uid)) this.childrenByUid.set(uid, []);
        this.childrenByUid.get(uid)?.push(node);
      }
    }
  }

  /** For a bare Pod, the result is that pod. */
  pods(node: TreeNode | undefined, depth = MAX_OWNER_DEPTH): TreeNode[] {
    if (!node) return [];
    if (isPod(node)) return [node];
    return depth > 0 ? this.children(node).flatMap((child) => this.pods(child, depth - 1)) : [];
  }

  /** The ReplicaSets or Jobs that have pods. */
  podOwners(node: TreeNode | undefined): TreeNode[] {
    return node
      ? this.children(node).filter((child) => isWatched(child) && !isPod(child) && this.children(child).some(isPod))
      : [];
  }

  private children({ uid }: TreeNode): TreeNode[] {
    return this.childrenByUid.get(uid) ?? [];
  }
}

const isPod = ({ kind }: TreeNode): boolean => kind === 'Pod';

function withHealth(app: Application, tree: TreeNode[]): Application {
  if (!app.status?.resources) return app;
  const idOf = (resource: ResourceRef): string => `${resource.group ?? ''}/${keyOf(resource.kind, resource)}`;
  const healths = new Map(tree.map((node) => [idOf(node), node.health]));
  const resources = app.status.resources.map((resource) => {
    const health = healths.get(idOf(resource));
    return health ? { ...resource, health } : resource;
  });
  return { ...app, status: { ...app.status, resources } };
}
