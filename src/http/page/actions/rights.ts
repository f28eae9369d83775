// Which buttons a caller is shown. The API checks each call again.
import { type Caller, isOidcCaller, may, mayForAllApps, type Permission } from '../../../auth/caller.js';

/** Only a person who has signed in acts from the page. For any other caller it is read-only. */
export const csrfTokenOf = (caller: Caller): string | undefined =>
  isOidcCaller(caller) ? caller.csrfToken : undefined;

/** `apps` that are empty stand for all, as they do for the API. */
export function mayAct(caller: Caller, permission: Permission, apps: string[] | 'all'): boolean {
  if (!csrfTokenOf(caller)) return false;
  if (apps === 'all' || apps.length === 0) return mayForAllApps(caller, permission);
  return apps.every((app) => may(caller, permission, app));
}
