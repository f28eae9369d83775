// Which objects a Composition may read, and when they count as changed.
import type { ObjectMeta } from '../common/cluster.js';
import type { Composition, InputKind, InputRevision, Ref, Synthesizer } from './resources.js';

export interface InputAddress extends InputKind {
  key: string;
  name: string;
  /** Ignored for a cluster-scoped kind. */
  namespace: string;
  /** Named by the Composition's binding, and so confined to the Composition's namespace. */
  bound: boolean;
}

export const isSecret = (group: string | undefined, kind: string): boolean => !group && /^secret$/i.test(kind);

const bindingOf = ({ spec }: Composition, { key }: Ref): { name: string; namespace?: string } | undefined =>
  spec.bindings?.find((binding) => binding.key === key)?.resource;

/** Why `ref` may not be read for this Composition, if it may not. */
export function inputRefusal(composition: Composition, ref: Ref): string | undefined {
  const { key, resource } = ref;
  if (isSecret(resource.group, resource.kind)) {
    return `The input ${key} is a Secret, and Secrets are neither inputs nor outputs: have the manifests refer to it by name.`;
  }
  // Only the Synthesizer's author may point at another namespace, and then at one object that no binding can swap.
  if (resource.name) return undefined;
  const own = composition.metadata.namespace;
  const otherNamespace = [resource.namespace, bindingOf(composition, ref)?.namespace].find(
    (name) => name && name !== own,
  );
  return (
    otherNamespace &&
    `The input ${key} is bound to namespace ${otherNamespace}: bind an object in ${own}, the Composition's own.`
  );
}

/** The inputs that are bound or named, and allowed, in ref order. */
export function inputAddresses(composition: Composition, synthesizer: Synthesizer): InputAddress[] {
  return (synthesizer.spec.refs ?? []).flatMap((ref) => {
    const { name = bindingOf(composition, ref)?.name, namespace, ...kind } = ref.resource;
    if (!name || inputRefusal(composition, ref)) return [];
    const bound = !ref.resource.name;
    return { ...kind, key: ref.key, name, namespace: namespace || composition.metadata.namespace, bound };
  });
}

export function revisionOf(key: string, { resourceVersion = '', annotations }: ObjectMeta): InputRevision {
  const integerAt = (name: string): number => Number(/^-?\d{1,15}$/.exec(annotations?.[name]?.trim() ?? '')?.[0] ?? 0);
  const [revision, synthesizerGeneration] = [
    integerAt('slipway/revision'),
    integerAt('slipway/synthesizer-generation'),
  ];
  return {
    key,
    resourceVersion,
    ...(revision !== 0 && { revision }),
    ...(synthesizerGeneration !== 0 && { synthesizerGeneration }),
  };
}

/** What the inputs must do before a render, if anything. A forbidden input is left to the render, which refuses it. */
export function inputsWaitFor(
  composition: Composition,
  synthesizer: Synthesizer,
  revisions: InputRevision[] = [],
): string | undefined {
  let firstRevised: InputRevision | undefined;
  for (const ref of synthesizer.spec.refs ?? []) {
    if (inputRefusal(composition, ref)) continue;
    const name = ref.resource.name ?? bindingOf(composition, ref)?.name;
    if (!name) return `a binding for the input ${ref.key}`;
    const input = revisions.find(({ key }) => key === ref.key);
    if (!input) return `${ref.resource.kind} ${name} (the input ${ref.key}) to exist`;
    const { generation } = synthesizer.metadata;
    if (input.synthesizerGeneration && input.synthesizerGeneration < generation) {
      return `the input ${ref.key} to reach slipway/synthesizer-generation ${generation}`;
    }
    if (!input.revision) continue;
    firstRevised ??= input;
    if (firstRevised.revision !== input.revision) {
      return `the inputs ${firstRevised.key} (${firstRevised.revision}) and ${input.key} (${input.revision}) to have one slipway/revision`;
    }
  }
  return undefined;
}

const INTEGER = /^\d+$/;

export function isNewer(current: InputRevision, earlier: InputRevision): boolean {
  if (current.revision && earlier.revision) return current.revision > earlier.revision;
  if (current.resourceVersion === earlier.resourceVersion) return false;
  const comparable = INTEGER.test(current.resourceVersion) && INTEGER.test(earlier.resourceVersion);
  return !comparable || BigInt(current.resourceVersion) > BigInt(earlier.resourceVersion);
}

/** For each input of `read`, the older of its two revisions. A recorded one may be higher, if it is of another object. */
export function olderRevisions(read: InputRevision[], recorded: InputRevision[]): InputRevision[] {
  return read.map((one) => recorded.find((old) => old.key === one.key && isNewer(one, old)) ?? one);
}
