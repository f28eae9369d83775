// The permission check that every call passes before its handler runs.
import {
  type Caller,
  hasAnyGrant,
  isOidcCaller,
  may,
  mayForAllApps,
  type OidcCaller,
  type Permission,
} from '../auth/caller.js';
import { isAppPattern } from '../domain/common/app-id.js';
import { Forbidden, quoted, Unauthorized } from '../domain/common/errors.js';
import type { AppScope, Operation, RestrictedAccess } from './operation.js';
import type { ApiServices } from './types.js';

/** What a caller lacks. `app` is absent when it has the permission for no app, or needs it for all. */
interface Lack {
  permission: Permission;
  app?: string;
}

function describeScope(caller: Caller, { permission, app }: Lack, namedApp: unknown): string {
  if (app === undefined) return hasAnyGrant(caller, permission) ? ' on every app, which this needs' : '';
  if (isAppPattern(app)) return ` on all that ${quoted(app)} matches, in every namespace and Argo CD`;
  // An id must not give away whose rollout or release it is.
  return app === namedApp || may(caller, 'read', app) ? ` on ${quoted(app)}` : ' on an app that this concerns';
}

function forbidden(caller: OidcCaller, lack: Lack, namedApp: unknown): Forbidden {
  const remedy = caller.isPartial ? ' If the grant is new, sign in again.' : '';
  return new Forbidden(
    `No grant gives ${caller.subject} "${lack.permission}"${describeScope(caller, lack, namedApp)}: "slipway whoami" shows what it may do.${remedy}`,
  );
}

/** Shared secrets get 401 also for a missing right, as argo-watcher's clients expect. */
function unauthorized(caller: Caller, { permission, app }: Lack): Unauthorized {
  if (!hasAnyGrant(caller, permission))
    return new Unauthorized(`This credential lacks the permission "${permission}": use one that has it.`);
  if (app !== undefined && !isAppPattern(app))
    return new Unauthorized(`The JWT's "allowed_apps" does not list ${app}: use a token that does.`);
  const action = permission === 'lock' ? 'lock or unlock' : `use "${permission}" on`;
  return new Unauthorized(
    `A JWT with "allowed_apps" cannot ${action} every app: name one of its apps, or use a deploy token.`,
  );
}

/** Undefined if the caller has the permission for the whole scope. */
function lackOf(caller: Caller, permission: Permission, scope: AppScope): Lack | undefined {
  if (mayForAllApps(caller, permission)) return undefined;
  if (!hasAnyGrant(caller, permission)) return { permission };
  if (scope === 'filtered') return undefined;
  // An empty list would otherwise pass for anyone.
  if (scope === 'all' || scope.length === 0) return { permission };
  const app = scope.find((app) => !may(caller, permission, app));
  return app === undefined ? undefined : { permission, app };
}

/** `namedApp` is the app that the caller itself has named, if any. */
function requireOneOf(caller: Caller, choices: Permission[], scope: AppScope, namedApp?: unknown): void {
  const lacks = choices.map((permission) => lackOf(caller, permission, scope));
  const [lack] = lacks;
  if (!lack || lacks.includes(undefined)) return;
  if (caller.kind === 'anonymous') throw caller.outage ?? new Unauthorized(caller.denial);
  throw isOidcCaller(caller) ? forbidden(caller, lack, namedApp) : unauthorized(caller, lack);
}

type Choices = Pick<RestrictedAccess<never>, 'permission' | 'orPermission' | 'lookUpPermission'>;

const choicesOf = ({ permission, orPermission = [] }: Choices): Permission[] => [permission, orPermission].flat();

/** A caller with none of these must not even learn whether an id exists. */
const lookUpChoicesOf = (access: Choices): Permission[] => choicesOf(access).concat(access.lookUpPermission ?? []);

/** Refuses a caller for whom no input could pass, which can be told before the input is read. */
export function authorizeCaller(operation: Operation, caller: Caller): void {
  if (operation.permission === 'public') return;
  const mayBeFollowing = operation.follows && caller.kind === 'anonymous' && caller.expired;
  if (!mayBeFollowing) requireOneOf(caller, lookUpChoicesOf(operation), 'filtered');
  if (!operation.anonymousOnly) return;
  const Denial = isOidcCaller(caller) ? Forbidden : Unauthorized;
  if (caller.kind !== 'anonymous') throw new Denial('This is only for callers without a credential.');
  // Its token may well be good, and then it did not mean only to watch.
  if (caller.outage) throw caller.outage;
}

/** Throws unless the caller has each permission that this call needs, for each app that it concerns. */
export async function authorizeCall(
  operation: Operation,
  input: Record<string, unknown>,
  caller: Caller,
  services: ApiServices,
): Promise<void> {
  if (operation.permission === 'public') return;
  const extras = (operation.extraPermissions?.(input) ?? []).map((permission) => [permission]);
  // Before the apps are looked up, which would tell whether an id exists.
  for (const choices of [lookUpChoicesOf(operation), ...extras]) requireOneOf(caller, choices, 'filtered');
  for (const permission of operation.globalPermissions?.(input) ?? []) requireOneOf(caller, [permission], 'all');
  const needed = [choicesOf(operation), ...extras];
  // Finding the apps can cost a read of the ledger and of Temporal.
  if (needed.every((choices) => choices.some((permission) => mayForAllApps(caller, permission)))) return;
  const scope = await operation.apps(input, services);
  for (const choices of needed) requireOneOf(caller, choices, scope, input.app);
}
