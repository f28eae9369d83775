// The permission check that every call passes before its handler runs.
import { type Caller, hasAnyGrant, may, mayForAllApps, type Permission } from '../auth/caller.js';
import { Unauthorized } from '../domain/common/errors.js';
import type { AppScope, Operation } from './operation.js';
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

function requirePermission(caller: Caller, permission: Permission, scope: AppScope): void {
  if (mayForAllApps(caller, permission)) return;
  if (!hasAnyGrant(caller, permission)) throw denied(caller, permission);
  if (scope === 'filtered') return;
  // An empty list would otherwise pass for anyone.
  if (scope === 'all' || scope.length === 0) throw denied(caller, permission);
  for (const app of scope) if (!may(caller, permission, app)) throw denied(caller, permission, app);
}

/** Refuses a caller for whom no input could pass, which can be told before the input is read. */
export function authorizeCaller(operation: Operation, caller: Caller): void {
  if (operation.permission === 'public') return;
  if (!hasAnyGrant(caller, operation.permission)) throw denied(caller, operation.permission);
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
  const permissions = [operation.permission, ...(operation.extraPermissions?.(input) ?? [])];
  // Finding the apps can cost a read of the ledger and of Temporal.
  if (permissions.every((permission) => mayForAllApps(caller, permission))) return;
  const scope = await operation.apps(input, services);
  for (const permission of permissions) requirePermission(caller, permission, scope);
}
