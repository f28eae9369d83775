// The only way to a handler. The adapters (HTTP routes, the page, the `request` workflow) hold an `Api`, and no service.
import type { z } from 'zod';
import type { Caller } from '../auth/caller.js';
import { createAnonymousTaskLimit } from './anonymous-tasks.js';
import { authorizeCall, authorizeCaller } from './authorize.js';
import { followerOrCaller } from './follow-expired.js';
import { parseInput } from './input.js';
import type { Operation } from './operation.js';
import { OPERATIONS, type Operations } from './operations/index.js';
import { withProvenAuthor } from './proven-author.js';
import type { ApiServices } from './types.js';

export interface Api {
  operations: Record<string, Operation>;
  /** Checks the input and the caller's permissions, then runs the handler. */
  run(caller: Caller, operation: Operation, input: unknown, signal?: AbortSignal): Promise<unknown>;
  /** `run`, by name and with types. */
  call<Name extends keyof Operations>(
    caller: Caller,
    name: Name,
    input?: z.input<Operations[Name]['input']>,
  ): Promise<z.output<Operations[Name]['output']>>;
}

export function createApi(services: ApiServices, operations: Operations = OPERATIONS): Api {
  const limits = {
    openLongPolls: { authenticated: 0, anonymous: 0 },
    limitAnonymousTasks: createAnonymousTaskLimit(services.ledger),
  };

  const run: Api['run'] = async (sender, operation, given, signal) => {
    authorizeCaller(operation, sender);
    const input = parseInput('input', operation.input, given);
    const caller = await followerOrCaller(operation, input, sender, services);
    await authorizeCall(operation, input, caller, services);
    return operation.handle(withProvenAuthor(operation, input, caller), { ...services, ...limits, caller, signal });
  };

  return {
    operations,
    run,
    call: (caller, name, input) => run(caller, operations[name], input) as Promise<never>,
  };
}
