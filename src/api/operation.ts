// The shape of an operation's declaration, from which the routes, the client and the OpenAPI document are all made.
import type { z } from 'zod';
import type { Permission } from '../auth/caller.js';
import type { ApiServices, CallContext } from './types.js';

/**
 * The apps for which the caller needs the permission:
 * - a list: each of these;
 * - `'all'`: every app there is, as for the global lock or an unfiltered list;
 * - `'filtered'`: any app, because the handler leaves out what the caller may not see.
 */
export type AppScope = string[] | 'all' | 'filtered';

/** When a rollout or release ran, in ISO 8601. */
export interface Span {
  startedAt: string;
  finishedAt?: string;
}

interface PublicAccess {
  permission: 'public';
}

export interface RestrictedAccess<Input> {
  permission: Permission;
  /** Other permissions, each of which is enough in place of `permission`. */
  orPermission?: Permission | Permission[];
  /** Not enough for the call, but for being told that its id is unknown, as `apps` finds. */
  lookUpPermission?: Permission;
  /** For what a caller with a credential does through another operation, under that one's permission. */
  anonymousOnly?: true;
  /** What some inputs need besides, for the same apps. */
  extraPermissions?(input: Input): Permission[];
  /** What some inputs need besides, for every app there is. */
  globalPermissions?(input: Input): Permission[];
  /** Not called for a caller who has the permissions for all apps, so the handler must not rely on its checks. */
  apps(input: Input, services: ApiServices): AppScope | Promise<AppScope>;
}

export interface Route<Output = unknown> {
  /** The input is the body of a POST, and otherwise the query, where a number needs `z.coerce`. */
  method: 'GET' | 'POST' | 'DELETE';
  /** `:id`, the one parameter that a path may have, is the input's `id`. */
  path: `/api/v1/${string}`;
  /** The default is 200. */
  status?: 202;
  /** In the OpenAPI document. The default is the operation's name. */
  operationId?: string;
  responseHeaders?(output: Output): Record<string, string>;
}

interface OperationBase<Input extends z.ZodObject, Output, Positional> {
  summary: string;
  input: Input;
  /** Documents and types the answer. Nothing is parsed with it, so a stored result of any release is sent whole. */
  output: z.ZodType<Output>;
  /** The input field that the client's method takes as its first argument, as in `cancel(id, { rollback })`. */
  positional?: Positional;
  /** For an operation that must take effect once: a call without this field is given a new id in it, which a retry repeats. */
  generates?: 'id' | 'requestId';
  /** For the reads by which a client follows: when that which it follows ran. They outlast the caller's token. */
  follows?(input: z.output<Input>, services: ApiServices): Promise<Span>;
  /** Both transports retry, so it must be safe to run twice. Bad input is a `UsageError`. */
  handle(input: z.output<Input>, context: CallContext): Promise<NoInfer<Output>>;
}

export type Operation<Input extends z.ZodObject = z.ZodObject, Output = unknown, Positional = string> = OperationBase<
  Input,
  Output,
  Positional
> &
  (PublicAccess | RestrictedAccess<z.output<Input>>) & { route?: Route<NoInfer<Output>> };

export type RoutedOperation<Input extends z.ZodObject = z.ZodObject, Output = unknown, Positional = string> = Operation<
  Input,
  Output,
  Positional
> & { route: Route<NoInfer<Output>> };

/** An operation of the native API: it has a route, a method in the typed client and an entry in the OpenAPI document. */
export function defineOperation<Input extends z.ZodObject, Output, Positional extends keyof Input['shape'] = never>(
  operation: RoutedOperation<Input, Output, Positional>,
): RoutedOperation<Input, Output, Positional> {
  return operation;
}

/** An operation that only slipway's own adapters call, such as the page and the probes. */
export function defineInternalOperation<
  Input extends z.ZodObject,
  Output,
  Positional extends keyof Input['shape'] = never,
>(operation: Operation<Input, Output, Positional> & { route?: never }): Operation<Input, Output, Positional> {
  return operation;
}

/** The `apps` of an operation whose input names one app, or else means all of them. */
export function namedAppOrAll({ app }: { app?: string }): AppScope {
  return app === undefined ? 'all' : [app];
}

export function routedOperations(operations: Record<string, Operation>): [name: string, RoutedOperation][] {
  return Object.entries(operations).filter((entry): entry is [string, RoutedOperation] => Boolean(entry[1].route));
}
