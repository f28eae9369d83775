// How slipway names an Application. No other module builds or parses such an id.
import type { Application } from './application.js';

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
export function qualify(app: string, argoNamespace: string): string {
  return app.includes('/') ? app : `${argoNamespace}/${app}`;
}

/** The name in tracking ids and override files. */
export function instanceName({ metadata: { name, namespace } }: Application, argoNamespace: string): string {
  return namespace === argoNamespace ? name : `${namespace}_${name}`;
}
