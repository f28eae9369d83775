import type { Application, ResourceRef } from '../domain/common/application.js';
import type { AppView, Pod, PodEvent } from '../domain/common/cluster.js';
import type { Log } from '../domain/common/log.js';
import type { AppSnapshot } from '../domain/judge/observation.js';

/** `other` is whichever type is not pending: asking for the same again would change nothing. */
export type RefreshType = 'normal' | 'hard' | 'other';

export type Unsubscribe = () => void;

/** The Applications of an Argo CD that may be unavailable. */
export type KnownApplications =
  | { kind: 'current'; apps: Application[] }
  | { kind: 'last-seen'; apps: Application[]; why: string }
  /** No list has come yet. */
  | { kind: 'unknown'; why: string };

/**
 * Argo CD, through Kubernetes or its REST API. Apps are named by their `appId`.
 * Calls are bounded in time, and throw an `Outage` ('argo-unreachable') that says what went wrong.
 */
export interface ArgoCd {
  /** Absent for the default one. */
  readonly name?: string;
  readonly transport: 'kubernetes' | 'api';
  /** Begins to watch, and keeps trying in the background. */
  start(): void;
  stop(): Promise<void>;
  /** Set while a watch is loading, down or silent. */
  whyUnavailable(): string | undefined;

  /** Every Application, from the cache. Waits a few seconds for the first list. */
  applications(): Promise<Application[]>;
  /** Never throws. Waits only for the first list, and no longer than until `graceMs` after the start, or the first failure. */
  knownApplications(graceMs: number): Promise<KnownApplications>;
  /** Asks the server, not the cache. Undefined if there is no such app. */
  application(app: string): Promise<Application | undefined>;
  /** The Application with its workloads. It is read from the server, which proves that the server answers now. */
  view(app: string): Promise<AppView | undefined>;
  /** An app of `applications` with its workloads, at no request. Undefined unless the watches show them now. */
  cachedView(app: Application): AppView | undefined;
  /** Gives `listener` the present snapshot soon, and each later one, coalesced. Followers of an app share its watches. */
  follow(app: string, listener: (snapshot: AppSnapshot) => void): Unsubscribe;
  /** Changes of any app that the shared watches show: through Kubernetes its pods' too, over REST only those of followed apps. */
  onChange(listener: (app: string) => void): Unsubscribe;

  /** Returns once the refresh is requested, not once it is done. */
  refresh(app: string, type: RefreshType): Promise<void>;
  /** A full sync with the app's own prune, options and retry. False if another operation got there first. */
  sync(app: Application): Promise<boolean>;
  /** Ends the operation that `app` shows, and no later one. */
  terminate(app: Application): Promise<void>;
  /** Describes the sync window that blocks this kind of sync now, if one does. */
  closedWindow(app: Application, kind: 'auto' | 'manual'): Promise<string | undefined>;
  /** Whether the ApplicationSet of this name, beside the app, syncs its apps in steps. */
  hasRollingSync(app: Application, applicationSet: string): Promise<boolean>;
  /** What the app's project asks of a commit's signature. Nothing, if slipway may not read the project. */
  signingRules(app: Application): Promise<SigningRules>;
  /** The images that one of the app's custom resources names. */
  imagesIn(app: Application, resource: ResourceRef): Promise<string[]>;
  /** Such as `3.4.3`. Undefined where nothing that slipway may read says. */
  version(): Promise<string | undefined>;
  /** Of a pod or a workload, oldest first. */
  podEvents(app: Application, pod: Pick<Pod, 'metadata'>): Promise<PodEvent[]>;
  /** The last lines of the container's crashed run, within 2.5 s. Empty only if that run printed nothing. */
  podLogs(app: Application, pod: Pod, container: string, lines: number): Promise<string[]>;
  /** For the doctor: each permission that slipway needs and lacks, with how to grant it. */
  missingPermissions(app?: string): Promise<string[]>;
}

/** Every Argo CD that the worker is connected to. */
export interface ArgoConnections {
  /** The one that the id names. If there is none of that name, its calls throw a `Refusal` ('app-not-found'). */
  for(app: string): ArgoCd;
  /** The default one comes first. One that has connected anew is a new object here, and the old object keeps working. */
  all(): ArgoCd[];
  /** Calls `listener` after each change of `all`. */
  onChange(listener: () => void): Unsubscribe;
}

/** The half of a transport that acts on Argo CD, or asks it what no watch shows. */
export type Control = Pick<
  ArgoCd,
  | 'refresh'
  | 'sync'
  | 'terminate'
  | 'closedWindow'
  | 'hasRollingSync'
  | 'signingRules'
  | 'imagesIn'
  | 'version'
  | 'podEvents'
  | 'podLogs'
  | 'missingPermissions'
>;

/** The half of a transport that watches. */
export type Observation = Omit<ArgoCd, keyof Control | 'name'>;

export interface WatchSettings {
  /** Absent for the default Argo CD. */
  name?: string;
  /** Argo CD's own namespace. */
  namespace: string;
  /** Whether any Argo CD of the worker is installed in a namespace of this name, in whichever cluster. */
  isArgoNamespace?: (namespace: string) => boolean;
  log: Log;
  onWatchRestart?: (kind: string) => void;
}

/** The part of an AppProject's spec that requires signed commits. `sourceIntegrity` is the form of Argo CD 3.5. */
export interface SigningRules {
  signatureKeys?: unknown[] | null;
  sourceIntegrity?: { git?: { policies?: { repos?: { url: string }[]; gpg?: { mode?: string } }[] } };
}

export interface ApplicationSet {
  spec?: { strategy?: { type?: string } };
}
