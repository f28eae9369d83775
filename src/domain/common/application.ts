// The parts of Argo CD's Application that slipway reads, in Argo CD's own shape.

export interface HelmParameter {
  name: string;
  value?: string;
  forceString?: boolean;
}

export interface Source {
  repoURL: string;
  path?: string;
  chart?: string;
  targetRevision?: string;
  ref?: string;
  helm?: {
    valueFiles?: string[];
    values?: string;
    valuesObject?: Record<string, unknown>;
    parameters?: HelmParameter[];
    ignoreMissingValueFiles?: boolean;
    releaseName?: string;
  };
  kustomize?: { images?: string[]; components?: string[] };
  directory?: { recurse?: boolean; include?: string; exclude?: string; jsonnet?: unknown };
  plugin?: unknown;
}

/** Argo CD renders `drySource`, commits the result to another branch, and syncs that. */
export interface SourceHydrator {
  drySource: Source;
  syncSource: { repoURL?: string; targetBranch: string; path: string };
}

export interface ResourceRef {
  group?: string;
  version?: string;
  kind: string;
  namespace?: string;
  name: string;
}

export type HealthStatus = 'Healthy' | 'Suspended' | 'Progressing' | 'Missing' | 'Degraded' | 'Unknown';
export type SyncStatus = 'Synced' | 'OutOfSync' | 'Unknown';
export type OperationPhase = 'Running' | 'Terminating' | 'Succeeded' | 'Failed' | 'Error';

export interface Health {
  status?: HealthStatus;
  message?: string;
}

export interface ResourceStatus extends ResourceRef {
  status?: SyncStatus;
  /** Absent through Kubernetes, unless the controller persists it. */
  health?: Health;
  hook?: boolean;
  requiresPruning?: boolean;
}

export interface SyncedResource extends ResourceRef {
  status?: string;
  message?: string;
  hookType?: string;
  hookPhase?: OperationPhase;
  images?: string[];
}

/** One revision for `spec.source`, or one each for `spec.sources`. */
export interface Revisions {
  revision?: string;
  revisions?: string[];
}

export interface Operation {
  initiatedBy?: { username?: string; automated?: boolean };
  sync?: Revisions & { resources?: ResourceRef[]; dryRun?: boolean; syncStrategy?: { apply?: object } };
  retry?: { limit?: number };
}

export interface OperationState {
  phase: OperationPhase;
  message?: string;
  startedAt?: string;
  finishedAt?: string;
  retryCount?: number;
  operation?: Operation;
  syncResult?: Revisions & { resources?: SyncedResource[]; source?: Source; sources?: Source[] };
}

export interface Application {
  /** The name of the Argo CD that it was read from; absent for the default one. Not Argo CD's field: only the connection sets it. */
  argo?: string;
  metadata: {
    name: string;
    namespace: string;
    uid?: string;
    resourceVersion?: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { kind: string; name: string }[];
  };
  spec: {
    project?: string;
    source?: Source;
    sources?: Source[];
    sourceHydrator?: SourceHydrator;
    destination?: { server?: string; name?: string; namespace?: string };
    syncPolicy?: {
      automated?: { enabled?: boolean; prune?: boolean; selfHeal?: boolean; allowEmpty?: boolean };
      syncOptions?: string[];
      retry?: { limit?: number };
    };
  };
  operation?: Operation;
  status?: {
    reconciledAt?: string;
    /** The namespace of the Argo CD that reconciles it. */
    controllerNamespace?: string;
    sync?: Revisions & { status?: SyncStatus; comparedTo?: { source?: Source; sources?: Source[] } };
    health?: Health;
    resources?: ResourceStatus[];
    conditions?: { type: string; message: string; lastTransitionTime?: string }[];
    operationState?: OperationState;
    history?: (Revisions & { deployStartedAt?: string; deployedAt?: string })[];
    /** How Argo CD last rendered `spec.source`, or each of `spec.sources`: `Helm`, `Plugin` and so on. */
    sourceType?: string;
    sourceTypes?: string[];
    summary?: { images?: string[] };
    /** The hydrator's progress. `sync.revision` is a hydrated commit, and only this ties it to a dry one. */
    sourceHydrator?: {
      currentOperation?: { phase: 'Hydrating' | 'Failed' | 'Hydrated'; message?: string; drySHA?: string };
      lastSuccessfulOperation?: { drySHA?: string; hydratedSHA?: string };
    };
  };
}

/** Asks for a refresh. Argo CD removes it when that is done. */
export const REFRESH_ANNOTATION = 'argocd.argoproj.io/refresh';

/** Asks the hydrator to look at the dry source now. */
export const HYDRATE_ANNOTATION = 'argocd.argoproj.io/hydrate';

/** The sources that Argo CD syncs. */
export function sourcesOf({
  source,
  sources,
  sourceHydrator,
}: Pick<Application['spec'], 'source' | 'sources' | 'sourceHydrator'>): Source[] {
  if (sourceHydrator) {
    const { drySource, syncSource } = sourceHydrator;
    return [
      {
        repoURL: syncSource.repoURL || drySource.repoURL,
        path: syncSource.path,
        targetRevision: syncSource.targetBranch,
      },
    ];
  }
  if (sources?.length) return sources;
  return source ? [source] : [];
}

/** In source order. Empty when Argo CD reports none. */
export function revisionsOf(reported: Revisions | undefined): string[] {
  if (reported?.revisions?.length) return reported.revisions;
  return reported?.revision ? [reported.revision] : [];
}

export function hasAutoSync({ spec }: Application): boolean {
  const automated = spec.syncPolicy?.automated;
  return Boolean(automated) && automated?.enabled !== false;
}
