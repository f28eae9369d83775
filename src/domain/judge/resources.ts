// Naming an app's resources, and comparing their health.
import type { HealthStatus, ResourceRef } from '../common/application.js';
import type { Workload } from '../common/cluster.js';
import { shortList } from '../common/text.js';

const BEST_TO_WORST: HealthStatus[] = ['Healthy', 'Suspended', 'Progressing', 'Missing', 'Degraded', 'Unknown'];

export const isWorse = (one: HealthStatus, other: HealthStatus): boolean =>
  BEST_TO_WORST.indexOf(one) > BEST_TO_WORST.indexOf(other);

export const worstOf = (healths: HealthStatus[]): HealthStatus =>
  healths.reduce((worst, health) => (isWorse(health, worst) ? health : worst), 'Healthy');

export function refOf({ kind, object: { metadata } }: Workload): ResourceRef {
  return { kind, namespace: metadata.namespace, name: metadata.name };
}

export const keyOf = ({ kind, namespace = '', name }: ResourceRef): string => `${kind}/${namespace}/${name}`;
export const nameOf = ({ kind, name }: ResourceRef): string => `${kind}/${name}`;
export const namesOf = (resources: ResourceRef[]): string => shortList(resources.map(nameOf));
