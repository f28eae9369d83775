import type { Application } from '../domain/common/application.js';
import { Refusal } from '../domain/common/errors.js';
import type { ArgoCd } from './types.js';

export function appNotFound(app: string): Refusal {
  return new Refusal(
    'app-not-found',
    `Argo CD has no Application ${app} that slipway may see: check the name with "slipway apps", and give namespace/name for one outside Argo CD's namespace.`,
  );
}

export async function findApp(argo: ArgoCd, id: string): Promise<Application> {
  const app = await argo.application(id);
  if (!app) throw appNotFound(id);
  return app;
}
