// How slipway names an Application. No other module builds or parses such an id.
import type { Application } from './application.js';

/** Gives the namespace in which an Argo CD is installed: the one of this name, or the default one. */
export type ArgoNamespaces = (argo?: string) => string;

const APP_ID = /^([a-z0-9][a-z0-9-]{0,62}\/)?[a-z0-9][a-z0-9.-]{0,252}$/;

/** Whether a user's text is `name` or `namespace/name`. */
export const isApp = (app: unknown): app is string => typeof app === 'string' && APP_ID.test(app);

/** The parts of a qualified id. */
export function parseAppId(app: string): { namespace: string; name: string } {
  const [namespace = '', name = ''] = app.split('/');
  return { namespace, name };
}

/** `namespace/name`, which is how slipway names an Application everywhere. */
export function appId({ metadata }: Application): string {
  return `${metadata.namespace}/${metadata.name}`;
}

/** `name` or `namespace/name` as `namespace/name`. */
export function qualify(app: string, argoNamespaces: ArgoNamespaces): string {
  return app.includes('/') ? app : `${argoNamespaces()}/${app}`;
}

/** The namespace in which the Argo CD of this app is installed. */
export function argoNamespaceOf(_app: Application, argoNamespaces: ArgoNamespaces): string {
  return argoNamespaces();
}

/** The Application's own name, whether or not `app` has a namespace. */
export function bareName(app: string): string {
  return parseAppId(qualify(app, () => 'any')).name;
}

/** The bare name of an app in Argo CD's own namespace, as argo-watcher shows it. Any other app keeps its id. */
export function shortName(app: string, argoNamespaces: ArgoNamespaces): string {
  const name = bareName(app);
  return qualify(name, argoNamespaces) === app ? name : app;
}

/** The name in tracking ids and override files. */
export function instanceName({ metadata: { name, namespace } }: Application, argoNamespace: string): string {
  return namespace === argoNamespace ? name : `${namespace}_${name}`;
}

const APP_PATTERN = /^([a-z0-9*-]{1,63}\/)?[a-z0-9.*-]{1,253}$/;

/** Whether a user's text is like an app's, with at least one `*`. */
export const isAppPattern = (text: unknown): text is string =>
  typeof text === 'string' && text.includes('*') && APP_PATTERN.test(text);

/** `*` stands for any text. Not a regular expression, whose time would grow steeply with the number of stars. */
function matchesWildcards(pattern: string, text: string): boolean {
  const [prefix = '', ...parts] = pattern.split('*');
  const suffix = parts.pop();
  if (suffix === undefined) return pattern === text;
  let position = prefix.length;
  for (const part of parts) {
    const index = text.indexOf(part, position);
    if (index < 0) return false;
    position = index + part.length;
  }
  return text.startsWith(prefix) && text.slice(position).endsWith(suffix);
}

/** `app` is qualified. A pattern without a namespace matches in every one. */
export function matchesAppPattern(pattern: string, app: string): boolean {
  return matchesWildcards(pattern, pattern.includes('/') ? app : parseAppId(app).name);
}
