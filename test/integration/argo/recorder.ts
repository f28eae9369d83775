import { createArgoCd } from '../../../src/argo/connect.js';
import type { ArgoCd } from '../../../src/argo/types.js';
import type { AppView } from '../../../src/domain/common/cluster.js';
import type { AppSnapshot } from '../../../src/domain/judge/observation.js';
import { type Rig, stoppable, until } from '../../support/index.js';
import { recordingLog } from '../../support/samples.js';
import { kubeAt } from '../kube/access.js';

export type Transport = ArgoCd['transport'];

/** `access` replaces the rig's own address or token. */
export function connect(rig: Rig, transport: Transport, access: { url?: string; token?: string } = {}): ArgoCd {
  const token = async (): Promise<string> => access.token ?? rig.argo.token;
  const api = transport === 'api' ? { url: access.url ?? rig.argo.url, token, skipTlsVerify: false } : undefined;
  const argo = createArgoCd({ namespace: 'argocd', api, kube: () => kubeAt(rig, access), log: recordingLog() });
  stoppable(() => argo.stop());
  argo.start();
  return argo;
}

/** Follows an app, and keeps every snapshot. */
export class Recorder {
  readonly snapshots: AppSnapshot[] = [];
  readonly stop: () => void;

  constructor(argo: ArgoCd, app: string) {
    this.stop = argo.follow(app, (snapshot) => this.snapshots.push(snapshot));
  }

  /** Waits until the latest snapshot is a view of which `holds` is true. */
  sees(what: string, holds: (view: AppView) => unknown = () => true): Promise<AppView> {
    return until(what, () => {
      const latest = this.snapshots.at(-1);
      if (latest?.kind === 'unavailable') throw new Error(latest.why);
      return latest?.kind === 'seen' && Boolean(holds(latest.view)) && latest.view;
    });
  }

  becomes(kind: AppSnapshot['kind']): Promise<AppSnapshot> {
    return until(`a snapshot that is ${kind}`, () => this.snapshots.at(-1)?.kind === kind && this.snapshots.at(-1));
  }
}

/** `Kind/name pods`, with `hook` after a hook. */
export function outline({ workloads }: AppView): string[] | undefined {
  return workloads
    ?.map(({ kind, object, pods, hook }) => `${kind}/${object.metadata.name} ${pods.length}${hook ? ' hook' : ''}`)
    .sort();
}
