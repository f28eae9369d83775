// The permission check that every call passes before its handler runs.
import { type Caller, hasAnyGrant, may, mayForAllApps, type Permission } from '../auth/caller.js';
import { Unauthorized } from '../domain/common/errors.js';
import type { AppScope, Operation, RestrictedAccess } from './operation.js';
import type { ApiServices } from './types.js';

/** `app` is absent when the permission is needed for all apps. */
function denied(caller: Caller, permission: Permission, app?: string): Unauthorized {
  if (caller.kind === 'anonymous') return new Unauthorized(caller.denial);
  if (!hasAnyGrant(caller, permission))
    return new Unauthorized(`This credential lacks the permission "${permission}": use one that has it.`);
  if (app !== undefined)
    return new Unauthorized(`The JWT's "allowed_apps" does not list ${app}: use a token that does.`);
  const action = permission === 'lock' ? 'lock or unlock' : `use "${permission}" on`;
  return new Unauthorized(
    `A JWT with "allowed_apps" cannot ${action} every app: name one of its apps, or use a deploy token.`,
  );
}

/** Undefined if the caller has the permission for the whole scope. */
function denialOf(caller: Caller, permission: Permission, scope: AppScope): Unauthorized | undefined {
  if (mayForAllApps(caller, permission)) return undefined;
  if (!hasAnyGrant(caller, permission)) return denied(caller, permission);
  if (scope === 'filtered') return undefined;
  // An empty list would otherwise pass for anyone.
  if (scope === 'all' || scope.length === 0) return denied(caller, permission);
  const forbidden = scope.find((app) => !may(caller, permission, app));
  return forbidden === undefined ? undefined : denied(caller, permission, forbidden);
}

function requireOneOf(caller: Caller, choices: Permission[], scope: AppScope): void {
  const denials = choices.map((permission) => denialOf(caller, permission, scope));
  if (denials.every(Boolean)) throw denials[0];
}

function choicesOf({
  permission,
  orPermission,
}: Pick<RestrictedAccess<never>, 'permission' | 'orPermission'>): Permission[] {
  return orPermission ? [permission, orPermission] : [permission];
}

/** Refuses a caller for whom no input could pass, which can be told before the input is read. */
export function authorizeCaller(operation: Operation, caller: Caller): void {
  if (operation.permission === 'public') return;
  requireOneOf(caller, choicesOf(operation), 'filtered');
  if (operation.anonymousOnly && caller.kind !== 'anonymous')
    throw new Unauthorized('This is only for callers without a credential.');
}

/** Throws `Unauthorized` unless the caller has each permission that this call needs, for each app that it concerns. */
export async function authorizeCall(
  operation: Operation,
  input: Record<string, unknown>,
  caller: Caller,
  services: ApiServices,
): Promise<void> {
  if (operation.permission === 'public') return;
  const extras = operation.extraPermissions?.(input) ?? [];
  const needed = [choicesOf(operation), ...extras.map((permission) => [permission])];
  // Finding the apps can cost a read of the ledger and of Temporal.
  if (needed.every((choices) => choices.some((permission) => mayForAllApps(caller, permission)))) return;
  const scope = await operation.apps(input, services);
  for (const choices of needed) requireOneOf(caller, choices, scope);
}
