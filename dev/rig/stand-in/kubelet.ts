// Writes the pod statuses that a scheduler and a kubelet would, going by each pod's spec and image tags alone.
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import type { Kube } from '../kube.js';
import { StandInPod } from './pod.js';

function reportFailure(error: Error & { status?: number }): void {
  if (error.name !== 'AbortError' && error.status !== 404) console.error(error);
}

async function watchPods(kube: Kube): Promise<never> {
  const pods = new Map<string | undefined, StandInPod>();
  let started = 0;

  function handle(type: string, object: V1Pod): void {
    const uid = object.metadata?.uid;
    const known = pods.get(uid);
    if (type === 'DELETED') {
      known?.stop();
      pods.delete(uid);
    } else if (known) {
      known.update(object);
    } else {
      started++;
      const pod = new StandInPod(kube, object, `10.244.${(started >> 8) & 255}.${started & 255}`);
      pods.set(uid, pod);
      pod.run().catch(reportFailure);
    }
  }

  for (;;) {
    try {
      // etcd 3.4 sends no progress notice when asked, so a watch from "latest" may stall. Version 0 is served from the cache.
      for await (const { type, object } of kube.watch<V1Pod>('/api/v1/pods?resourceVersion=0')) {
        if (type === 'ERROR') throw new Error(JSON.stringify(object));
        handle(type, object);
      }
    } catch (error) {
      console.error(`pod watch: ${error}`);
    }
    await sleep(500);
  }
}

export async function startStandInKubelet(kube: Kube): Promise<void> {
  await kube.create('/api/v1/nodes', { metadata: { name: 'rig' } });
  void watchPods(kube);
}
