// The answers of `apps`, `list`, `lock` and `compositions`.
import type { ExitStage, RolloutResult, Status } from './result.js';

export type InstanceState = 'starting' | 'healthy' | 'unhealthy' | 'finished' | 'failed' | 'killed';

export interface Exit {
  container: string;
  exitCode: number;
  reason?: string;
  stage: ExitStage;
  at?: string;
}

export interface Instance {
  /** The pod's. */
  name: string;
  state: InstanceState;
  ip?: string;
  images: string[];
  restarts: number;
  lastExit?: Exit;
}

export interface WorkloadRow {
  kind: string;
  name: string;
  status: 'healthy' | 'unhealthy' | 'deleted';
  replicas: number;
  instances: Instance[];
}

export interface AppRow {
  app: string;
  /** Null until Argo CD has compared it. */
  revision: string | null;
  images: string[];
  /** The rollout that set `images`; null if something else did. */
  rollout: string | null;
  sync: string;
  health: string;
  workloads: WorkloadRow[];
}

/** What the observer publishes. An app's `exits` are those since its last change. */
export type AppChange = AppRow & {
  exits: (Exit & { pod: string })[];
  /** The Application is gone. */
  deleted?: true;
  /** It was too large to send whole, so its workloads list no instances. */
  truncated?: true;
};
export type InstanceChange = Instance & { app: string; workload: string };

export interface ListFilter {
  app?: string;
  status?: Status;
  limit?: number;
}
export const DEFAULT_LIST_LIMIT = 20;
export const MAX_LIST_LIMIT = 1000;

export interface Lock {
  /** `namespace/name`; absent for the lock on every app. */
  app?: string;
  reason: string;
  /** Who set it; `SLIPWAY_FREEZE` for a freeze window. */
  by: string;
  since: string;
  until?: string;
}

export interface LockRequest {
  app?: string;
  reason: string;
  /** A duration such as `2h`; without one the lock holds until it is lifted. */
  for?: string;
  author?: string;
}

export interface CompositionsOverview {
  compositions: { name: string; state: string; error: string | null }[];
  pending: { composition: string; reason: string; waitingFor: string | null }[];
  /** Set when the fleet is too large for the lists to be whole. */
  total?: { compositions: number; pending: number };
}

/** What only a worker can answer. The CLI asks through the `request` workflow or HTTP. Bad input is a `UsageError`. */
export interface Desk {
  recorded(id: string): Promise<RolloutResult | null>;
  list(filter: ListFilter): Promise<RolloutResult[]>;
  apps(app?: string): Promise<AppRow[]>;
  /** Those in force now, an open freeze window among them. */
  locks(): Promise<Lock[]>;
  lock(request: LockRequest): Promise<Lock>;
  /** Whether there was a lock, and those that still hold for the same apps. */
  unlock(app?: string): Promise<{ removed: boolean; remaining: Lock[] }>;
  compositions(): Promise<CompositionsOverview>;
}
