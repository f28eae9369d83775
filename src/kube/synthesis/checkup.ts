import { isSecret } from '../../domain/synthesis/inputs.js';
import type { Synthesizer } from '../../domain/synthesis/resources.js';
import type { Access } from '../client.js';
import { type Resource, resourcePath } from '../paths.js';
import { COMPOSITIONS, type Store, SYNTHESIZERS } from './store.js';

export const INSTALL_CRDS = 'Run "slipway crds | kubectl apply -f -".';

const reading = ({ group, plural }: Resource): Access[] =>
  ['get', 'list', 'watch'].map((verb) => ({ verb, group, resource: plural }));

async function demand({ kube }: Store, needs: Access[]): Promise<void> {
  const lacking = await Promise.all(
    needs.map(async (need) =>
      (await kube.may(need)) ? [] : `${need.verb} ${need.resource}${need.subresource ? `/${need.subresource}` : ''}`,
    ),
  );
  const names = [...new Set(lacking.flat())];
  if (names.length > 0) throw new Error(`Add these to the worker's ClusterRole: ${names.join(', ')}.`);
}

/** For the doctor. Throws unless the CRDs are installed and the scheduler has its rights, also to every kind of input. */
export async function checkScheduler(store: Store): Promise<Synthesizer[]> {
  for (const kind of ['Synthesizer', 'Composition']) {
    if (!(await store.resourceOf({ ...SYNTHESIZERS, kind })))
      throw new Error(`There is no ${kind} CRD. ${INSTALL_CRDS}`);
  }
  await demand(
    store,
    [SYNTHESIZERS, COMPOSITIONS].flatMap((own) => [
      ...reading(own),
      { verb: 'patch', group: own.group, resource: own.plural, subresource: 'status' },
    ]),
  );
  const { items } = await store.kube.list<Synthesizer>(resourcePath(SYNTHESIZERS));
  const refs = items
    .flatMap(({ spec }) => spec.refs ?? [])
    .filter(({ resource }) => !isSecret(resource.group, resource.kind));
  const kinds = new Map(refs.map(({ resource }) => [`${resource.group}/${resource.kind}`, resource]));
  const inputs = await Promise.all([...kinds.values()].map((kind) => store.resourceOf(kind)));
  await demand(
    store,
    inputs.flatMap((input) => (input ? reading(input) : [])),
  );
  return items;
}
