import type { Application } from '../domain/common/application.js';
import { Refusal } from '../domain/common/errors.js';
import type { ArgoCd, ArgoConnections } from './types.js';

export function appNotFound(app: string): Refusal {
  return new Refusal(
    'app-not-found',
    `Argo CD has no Application ${app} that slipway may see: check the name with "slipway apps", and give namespace/name for one outside Argo CD's namespace.`,
  );
}

/** `known` are the names of the `argo` section. */
export function unknownArgo(name: string, known: string[]): Refusal {
  const listed = known.length > 0 ? `lists ${[...known].sort().join(', ')}` : 'lists none';
  return new Refusal(
    'app-not-found',
    `There is no Argo CD named ${name}: the "argo" section of the configuration file ${listed}. An app of the default Argo CD has no name in front.`,
  );
}

/** Throws a `Refusal` unless there is an Argo CD of this name. It need not be available. */
export function demandKnownArgo(argo: ArgoConnections, name: string): void {
  const known = argo.all().flatMap((each) => each.name ?? []);
  if (!known.includes(name)) throw unknownArgo(name, known);
}

export async function findApp(argo: ArgoCd, id: string): Promise<Application> {
  const app = await argo.application(id);
  if (!app) throw appNotFound(id);
  return app;
}
