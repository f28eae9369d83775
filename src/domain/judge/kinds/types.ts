import type { HealthStatus } from '../../common/application.js';
import type { Pod, Workload, WorkloadObject } from '../../common/cluster.js';

export interface Progress {
  health: HealthStatus;
  /** Absent once it has finished rolling. A workload that is held on old pods has one, and is Healthy all the same. */
  missing?: string;
  /** Its controller has given the version up, so no grace applies. */
  isFinal?: true;
}

export const ROLLED: Progress = { health: 'Healthy' };
export const progressing = (missing: string): Progress => ({ health: 'Progressing', missing });

/** What one kind of workload means. `template` is the object that holds its pod template, which is mostly its own. */
export interface KindRules {
  /** `replicas`: a controller keeps a number of pods running. `on-demand`: any number, or none. `runs`: they run to completion. `itself`: it is a pod. */
  pods: 'replicas' | 'on-demand' | 'runs' | 'itself';
  /** How far it has rolled, worked out from the object as Argo CD would. */
  progress(workload: Workload, template: WorkloadObject): Progress;
  /** Its pods of the present template, told by owner and hash: admission may rewrite a pod's images. */
  currentPods(workload: Workload, template: WorkloadObject): Pod[];
  /** Whether `progress` says more than a count of ready pods, once they all are. */
  statusExplainsWait?: true;
  /** Whether it makes Jobs from its template, none of which a rollout waits for. */
  makesJobs?: true;
  /** Whether only its events tell that the API server refuses its pods. */
  reportsRefusalsInEvents?: true;
  /** Why it will not get further by itself, where the kind has a reason of its own. */
  blocker?(workload: Workload, currentPods: Pod[]): string | undefined;
}

/** Whether its pods are meant to keep running, so that the end of one says something about the version. */
export const keepsPods = ({ pods }: KindRules): boolean => pods === 'replicas' || pods === 'itself';
