import type { CoreV1Event, V1Pod } from '@kubernetes/client-node';
import type { Kube } from '../kube.js';

export interface PodEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Names the container, as in `spec.containers{app}`. */
  fieldPath?: string;
}

export const normal = (reason: string, message: string): PodEvent => ({ type: 'Normal', reason, message });
export const warning = (reason: string, message: string): PodEvent => ({ type: 'Warning', reason, message });

/** Like the kubelet's recorder, it makes no second object for a repeated event, but raises the first one's count. */
export function eventRecorder(kube: Kube, pod: V1Pod): (event: PodEvent) => Promise<void> {
  const { name, namespace, uid } = pod.metadata ?? {};
  const path = `/api/v1/namespaces/${namespace}/events`;
  const recorded = new Map<string, CoreV1Event>();

  function create({ fieldPath, ...event }: PodEvent, at: Date): Promise<CoreV1Event> {
    return kube.create(path, {
      ...event,
      metadata: { generateName: `${name}.` },
      involvedObject: { apiVersion: 'v1', kind: 'Pod', name, namespace, uid, fieldPath },
      source: { component: 'kubelet' },
      count: 1,
      firstTimestamp: at,
      lastTimestamp: at,
    });
  }

  function repeat({ metadata, count = 1 }: CoreV1Event, at: Date): Promise<CoreV1Event> {
    return kube.patch(`${path}/${metadata.name}`, { count: count + 1, lastTimestamp: at });
  }

  return async (event) => {
    const key = JSON.stringify(event);
    const earlier = recorded.get(key);
    recorded.set(key, await (earlier ? repeat(earlier, new Date()) : create(event, new Date())));
  };
}
