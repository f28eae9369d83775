// What `slipway doctor` checks for the scheduler.
import { isSecret } from '../../domain/synthesis/inputs.js';
import type { Synthesizer } from '../../domain/synthesis/resources.js';
import type { Access, Kube } from '../client.js';
import { type Resource, resourcePath } from '../paths.js';
import { COMPOSITIONS, type Store, SYNTHESIZERS } from './store.js';

export const INSTALL_CRDS = 'Run "slipway crds | kubectl apply -f -".';

/** Throws unless the CRDs are installed and the scheduler has its rights, also to every kind of input. */
export async function checkScheduler(store: Store): Promise<Synthesizer[]> {
  for (const kind of ['Synthesizer', 'Composition']) {
    const isInstalled = await store.resourceOf({ ...SYNTHESIZERS, kind });
    if (!isInstalled) throw new Error(`There is no ${kind} CRD. ${INSTALL_CRDS}`);
  }
  const ownAccess = [SYNTHESIZERS, COMPOSITIONS].flatMap((own) => [...readAccess(own), statusAccess(own)]);
  await requireAccess(store.kube, ownAccess);

  const { items: synthesizers } = await store.kube.list<Synthesizer>(resourcePath(SYNTHESIZERS));
  const inputs = await inputResources(store, synthesizers);
  await requireAccess(store.kube, inputs.flatMap(readAccess));
  return synthesizers;
}

/** Each kind once, and only those that the cluster serves. */
async function inputResources(store: Store, synthesizers: Synthesizer[]): Promise<Resource[]> {
  const refs = synthesizers
    .flatMap(({ spec }) => spec.refs ?? [])
    .filter(({ resource }) => !isSecret(resource.group, resource.kind));
  const kinds = new Map(refs.map(({ resource }) => [`${resource.group}/${resource.kind}`, resource]));
  const resources = await Promise.all([...kinds.values()].map((kind) => store.resourceOf(kind)));
  return resources.filter((resource) => resource !== undefined);
}

function readAccess({ group, plural }: Resource): Access[] {
  return ['get', 'list', 'watch'].map((verb) => ({ verb, group, resource: plural }));
}

function statusAccess({ group, plural }: Resource): Access {
  return { verb: 'patch', group, resource: plural, subresource: 'status' };
}

async function requireAccess(kube: Kube, needed: Access[]): Promise<void> {
  const allowed = await Promise.all(needed.map((access) => kube.may(access)));
  const missing = new Set(needed.filter((_, index) => !allowed[index]).map(describeAccess));
  if (missing.size > 0) throw new Error(`Add these to the worker's ClusterRole: ${[...missing].join(', ')}.`);
}

function describeAccess({ verb, resource, subresource }: Access): string {
  return subresource ? `${verb} ${resource}/${subresource}` : `${verb} ${resource}`;
}
