import type { HealthStatus } from '../../common/application.js';
import type { Pod, Workload, WorkloadObject } from '../../common/cluster.js';

export interface Progress {
  health: HealthStatus;
  /** Absent once it has finished rolling. A workload that is held on old pods has one, and is Healthy all the same. */
  missing?: string;
}

export const ROLLED: Progress = { health: 'Healthy' };
export const progressing = (missing: string): Progress => ({ health: 'Progressing', missing });

/** What one kind of workload means. `template` is the object that holds its pod template, which is mostly its own. */
export interface KindRules {
  /** `replicas`: a controller keeps a number of pods running. `runs`: pods run to completion. `itself`: it is a pod. */
  pods: 'replicas' | 'runs' | 'itself';
  /** How far it has rolled, worked out from the object as Argo CD would. */
  progress(workload: Workload, template: WorkloadObject): Progress;
  /** Its pods of the present template, told by owner and hash: admission may rewrite a pod's images. */
  currentPods(workload: Workload, template: WorkloadObject): Pod[];
  /** Whether `progress` says more than a count of ready pods, once they all are. */
  statusExplainsWait?: true;
  /** Why it will not get further by itself, where the kind has a reason of its own. */
  blocker?(workload: Workload, currentPods: Pod[]): string | undefined;
}
