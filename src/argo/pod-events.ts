import type { PodEvent } from '../domain/common/cluster.js';

/** A `Date` from the Kubernetes client, and text from Argo CD. */
type Time = Date | string | null;

/** A core/v1 Event. */
export interface KubeEvent {
  reason?: string;
  message?: string;
  involvedObject?: { fieldPath?: string };
  series?: { lastObservedTime?: Time } | null;
  lastTimestamp?: Time;
  eventTime?: Time;
}

/** Oldest first. Those without a time come before all others. */
export function toPodEvents(events: KubeEvent[]): PodEvent[] {
  return events.map(toPodEvent).sort((one, other) => (one.lastSeenAt ?? '').localeCompare(other.lastSeenAt ?? ''));
}

function toPodEvent(event: KubeEvent): PodEvent {
  const { reason = '', message = '', involvedObject } = event;
  // Such as `spec.containers{app}`.
  const container = /\{(.+)\}/.exec(involvedObject?.fieldPath ?? '')?.[1];
  const lastSeen = event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime;
  return {
    reason,
    message,
    ...(container && { container }),
    ...(lastSeen && { lastSeenAt: new Date(lastSeen).toISOString() }),
  };
}
