import type { Workload, WorkloadKind, WorkloadObject } from '../../common/cluster.js';
import { keyOf, refOf } from '../resources.js';
import { argoRollout } from './argo-rollout.js';
import { cronJob } from './cron-job.js';
import { daemonSet } from './daemon-set.js';
import { deployment } from './deployment.js';
import { job } from './job.js';
import { knativeService } from './knative-service.js';
import { barePod } from './pod.js';
import { replicaSet } from './replica-set.js';
import { scaledJob } from './scaled-job.js';
import { statefulSet } from './stateful-set.js';
import type { KindRules, Progress } from './types.js';

export const KINDS: Record<WorkloadKind, KindRules> = {
  Deployment: deployment,
  StatefulSet: statefulSet,
  DaemonSet: daemonSet,
  ReplicaSet: replicaSet,
  Rollout: argoRollout,
  Job: job,
  CronJob: cronJob,
  Pod: barePod,
  Service: knativeService,
  ScaledJob: scaledJob,
};

/** The object whose template the pods follow: an Argo Rollout may borrow a Deployment's. */
export function templateOwnerOf({ object, lender }: Workload, all: Workload[]): WorkloadObject {
  const ref = object.spec?.workloadRef;
  const key = ref && keyOf({ ...ref, namespace: object.metadata.namespace });
  const inApp = key ? all.find((other) => keyOf(refOf(other)) === key) : undefined;
  return lender ?? inApp?.object ?? object;
}

export function progressOf(workload: Workload, template: WorkloadObject): Progress {
  return KINDS[workload.kind].progress(workload, template);
}
