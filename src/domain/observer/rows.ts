// What runs where, as `slipway apps` shows it and the observer publishes it.
import { type ImageRef, lastSegmentOf, splitImage } from '../common/image.js';
import type { ExitStage } from '../rollout/result.js';

export type InstanceState = 'starting' | 'healthy' | 'unhealthy' | 'finished' | 'failed' | 'killed';

export interface Exit {
  container: string;
  exitCode: number;
  reason?: string;
  stage: ExitStage;
  at?: string;
}

export interface Instance {
  /** The pod's name. */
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
  /** Why the app's Argo CD does not answer. The row then shows nothing but the app's id. */
  unavailable?: string;
  /** What a list of all apps does not know yet. Without `version`, `images` are those that run, and `rollout` is null. */
  missing?: ('workloads' | 'version')[];
}

/** What the observer publishes. `exits` are those since the app's last summary. */
export type AppChange = AppRow & {
  exits: (Exit & { pod: string })[];
  /** The Application is gone. */
  deleted?: true;
  /** It was too large to send whole, so its workloads list no instances. */
  truncated?: true;
};
export type InstanceChange = Instance & { app: string; workload: string };

/**
 * Those of `images` that are another version than the one in `wanted`. Admission may point an image at a mirror or turn
 * its tag into a digest, so images are matched by their last segment, and compared only by a part that both have.
 */
export function otherVersionsOf({ images }: { images: string[] }, wanted: string[]): string[] {
  return images.filter((image) => {
    const has = splitImage(image);
    const sameName = wanted.map(splitImage).filter(({ name }) => lastSegmentOf(name) === lastSegmentOf(has.name));
    const differs = ({ tag, digest }: ImageRef): boolean =>
      digest && has.digest ? digest !== has.digest : Boolean(tag && has.tag && tag !== has.tag);
    return sameName.length > 0 && sameName.every(differs);
  });
}
