// scripts/build.js replaces this module by the value that it exports, so a built client loads neither zod nor a handler.
// Export nothing here but JSON.
import { routedOperations } from '../api/operation.js';
import { OPERATIONS } from '../api/operations/index.js';
import type { ClientOperation } from './types.js';

export const CLIENT_OPERATIONS: ClientOperation[] = routedOperations(OPERATIONS).map(
  ([name, { route, positional, generates }]) => ({
    name,
    method: route.method,
    path: route.path,
    positional,
    generates,
  }),
);
