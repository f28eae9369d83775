// What the rules read. Each layer of facts is derived from the one before.
import type {
  Application,
  OperationState,
  ResourceRef,
  ResourceStatus,
  SyncedResource,
} from '../../common/application.js';
import type { Pod, Workload, WorkloadObject } from '../../common/cluster.js';
import type { Baseline, WorkloadBefore } from '../baseline.js';
import type { Expectation } from '../expectation.js';
import type { KindRules, Progress } from '../kinds/types.js';
import type { Clock, Need } from '../needs.js';
import type { Observation, RevisionPosition } from '../observation.js';
import type { RequestedImages } from './requested-images.js';

export interface JudgeInput extends Clock {
  expectation: Expectation;
  baseline: Baseline;
  observation: Observation;
}

export interface WorkloadView extends Workload {
  ref: ResourceRef;
  rules: KindRules;
  /** The object that holds its pod template. */
  template: WorkloadObject;
  /** Those of its template, as the sync applied them. */
  images: string[];
  /** Whether admission rewrote any of them in the template. */
  hasRewrittenImages: boolean;
  isRolledByFlagger: boolean;
  /** Changes when its pod template does. */
  templateId: string;
  progress: Progress;
  before?: WorkloadBefore;
  /** Whether its spec is new since the baseline. An autoscaler, too, gives a workload a new spec. */
  hasNewSpec: boolean;
  hasNewTemplate: boolean;
  /** Whether it has a requested image, or the manifests being verified changed it. */
  isTarget: boolean;
  /** Its pods of the version being verified, ended ones included. */
  newPods: Pod[];
}

/** Where the requested images show. One that is in a readable template is in none of these. */
export interface ImagePresence {
  missing: string[];
  /** There is only Argo CD's word for these. */
  onlyReported: string[];
  onlyInHooks: string[];
}

/** The Application, as one observation shows it. */
export interface ApplicationFacts extends JudgeInput {
  app: Application;
  operation?: OperationState;
  /** Hooks aside. */
  resources: ResourceStatus[];
  requested: RequestedImages;
  /** What the app's operation says of each resource. */
  syncResultsByKey: Map<string, SyncedResource>;
  outOfSyncKeys: Set<string>;
}

export interface WorkloadFacts extends ApplicationFacts {
  /** False when the destination is a cluster that slipway cannot see. */
  seesWorkloads: boolean;
  workloads: WorkloadView[];
  /** Hooks aside. */
  targetWorkloads: WorkloadView[];
  workloadsByKey: Map<string, WorkloadView>;
}

export interface ImageFacts extends WorkloadFacts {
  images: ImagePresence;
}

/** Whether Argo CD has compared a revision that has the change. */
export interface Arrival {
  hasArrived: boolean;
  /** If it has arrived and git does not confirm that, the workloads alone show the version. */
  confirmedByGit: boolean;
  /** Of the revision that the app, or else its parent, was compared to. Undefined while git is being asked. */
  position?: RevisionPosition;
  /** Whether the parent Application has yet to pass the change on. */
  parentBehind: boolean;
  /** What git and Argo CD must be asked for to know more. */
  needs: Need[];
}

/** Whether the app's operation applies this change. It is `unknown` while git is being asked. */
export type OperationOwner = 'this-change' | 'other' | 'unknown';

/** Everything that is known of a rollout at one moment. Its `state` includes what this observation adds. */
export interface RolloutView extends ImageFacts {
  arrival: Arrival;
  /** Why Argo CD could not compare the app. */
  comparisonError?: { type: string; message: string };
  operationOwner: OperationOwner;
  /** Whether a sync applied the change without hooks that have yet to run. */
  awaitsFullSync: boolean;
  /** Workloads without a requested image whose pod template the change's sync altered. */
  alteredWorkloads: WorkloadView[];
  /** Those that must roll, settle and soak: the targets and the altered ones. */
  judgedWorkloads: WorkloadView[];
  needs: Need[];
}
