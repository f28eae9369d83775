// How slipway names an Application: `[argo:][namespace/]name`. No other module builds or parses such an id.
// `argo` is the name of an Argo CD in the configuration file. The default Argo CD has none.
import type { Application } from './application.js';

/** Gives the namespace in which an Argo CD is installed: the one of this name, or the default one. */
export type ArgoNamespaces = (argo?: string) => string;

export const DEFAULT_ARGO_NAMESPACE = 'argocd';
/** Stands for the default Argo CD where a name is needed, as in a metric's label. No other may have this name. */
export const DEFAULT_ARGO_LABEL = 'default';

/** For the middle of a sentence. */
export const describeArgo = (argo: string | undefined): string =>
  argo ? `the Argo CD ${argo}` : 'the default Argo CD';

const LABEL = '[a-z0-9][a-z0-9-]{0,62}';

export const ARGO_NAME = new RegExp(`^${LABEL}$`);
export const APP_ID_SYNTAX = `^(${LABEL}:)?(${LABEL}/)?[a-z0-9][a-z0-9.-]{0,252}$`;
const APP_ID = new RegExp(APP_ID_SYNTAX);

export interface AppIdParts {
  /** Absent for the default Argo CD. */
  argo?: string;
  /** Empty unless the id is qualified. */
  namespace: string;
  name: string;
}

/** Whether a user's text is `name` or `namespace/name`, with or without `argo:` in front. */
export const isApp = (app: unknown): app is string => typeof app === 'string' && APP_ID.test(app);

/** The parts of an id, or of a pattern. */
export function parseAppId(app: string): AppIdParts {
  const [, argo, namespace = '', name = ''] = /^(?:([^:/]+):)?(?:([^/]+)\/)?(.*)$/s.exec(app) ?? [];
  return { ...(argo && { argo }), namespace, name };
}

function formatAppId({ argo, namespace, name }: AppIdParts): string {
  return `${argo ? `${argo}:` : ''}${namespace ? `${namespace}/` : ''}${name}`;
}

/** The qualified id, `namespace/name` or `argo:namespace/name`, which is how slipway names an Application everywhere. */
export function appId({ argo, metadata: { namespace, name } }: Application): string {
  return formatAppId({ argo, namespace, name });
}

/** Gives an id that has no namespace that of its Argo CD. */
export function qualify(app: string, argoNamespaces: ArgoNamespaces): string {
  const parts = parseAppId(app);
  return parts.namespace ? app : formatAppId({ ...parts, namespace: argoNamespaces(parts.argo) });
}

/** The namespace in which the Argo CD of this app is installed. */
export function argoNamespaceOf({ argo }: Application, argoNamespaces: ArgoNamespaces): string {
  return argoNamespaces(argo);
}

/** The Application's own name, without its Argo CD and its namespace. */
export function bareName(app: string): string {
  return parseAppId(app).name;
}

/** The id without its namespace, if that is Argo CD's own, as argo-watcher shows it. */
export function shortName(app: string, argoNamespaces: ArgoNamespaces): string {
  const parts = parseAppId(app);
  return parts.namespace === argoNamespaces(parts.argo) ? formatAppId({ ...parts, namespace: '' }) : app;
}

/** The name in tracking ids and override files. */
export function instanceName({ metadata: { name, namespace } }: Application, argoNamespace: string): string {
  return namespace === argoNamespace ? name : `${namespace}_${name}`;
}

const APP_PATTERN = /^([a-z0-9*-]{1,63}:)?([a-z0-9*-]{1,63}\/)?[a-z0-9.*-]{1,253}$/;

/** Whether a user's text is like an app's, with at least one `*`. */
export const isAppPattern = (text: unknown): text is string =>
  typeof text === 'string' && text.includes('*') && APP_PATTERN.test(text);

/** `*` stands for any text. Not a regular expression, whose time would grow steeply with the number of stars. */
export function matchesWildcards(pattern: string, text: string): boolean {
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

/** A pattern without a namespace matches in every one. */
function matchesWithinArgo(pattern: AppIdParts, app: AppIdParts): boolean {
  return matchesWildcards(pattern.namespace || '*', app.namespace) && matchesWildcards(pattern.name, app.name);
}

/**
 * The narrow reading, for what a pattern allows. `shop-*` matches only in the default Argo CD, and `*:shop-*` only in
 * the others. `*` alone matches every app of every one. `app` is qualified.
 */
export function matchesAppPattern(pattern: string, app: string): boolean {
  if (pattern === '*') return true;
  const [wanted, actual] = [parseAppId(pattern), parseAppId(app)];
  const isInArgo =
    wanted.argo && actual.argo ? matchesWildcards(wanted.argo, actual.argo) : wanted.argo === actual.argo;
  return isInArgo && matchesWithinArgo(wanted, actual);
}

/**
 * The wide reading, for what a pattern forbids: whoever locks `*-prod` in an incident means every region.
 * `*-prod` and `*:*-prod` both match in every Argo CD, the default one included. `app` is qualified.
 */
export function matchesLockPattern(pattern: string, app: string): boolean {
  const [wanted, actual] = [parseAppId(pattern), parseAppId(app)];
  return matchesWildcards(wanted.argo ?? '*', actual.argo ?? '') && matchesWithinArgo(wanted, actual);
}

/** What a lock's pattern holds, as one pattern with a namespace for each Argo CD. `argoNames` lacks the default one. */
export function narrowPatternsOf(lockPattern: string, argoNames: string[]): string[] {
  const { argo: wanted = '*', namespace, name } = parseAppId(lockPattern);
  return ['', ...argoNames]
    .filter((argo) => matchesWildcards(wanted, argo))
    .map((argo) => formatAppId({ argo, namespace: namespace || '*', name }));
}
