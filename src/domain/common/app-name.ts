// Shorter ways to show an app than its id.
import { parseAppId, qualify } from './app-id.js';

/** The Application's own name, whether or not `app` has a namespace. */
export function bareName(app: string): string {
  return parseAppId(qualify(app, 'any')).name;
}

/** The bare name of an app in Argo CD's own namespace, as argo-watcher shows it. Any other app keeps its id. */
export function shortName(app: string, argoNamespace: string): string {
  const name = bareName(app);
  return qualify(name, argoNamespace) === app ? name : app;
}
