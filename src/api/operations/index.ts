// Every operation. Its key is its method in the typed client, and its `ask` in the `request` workflow.
import { fleetOperations } from './fleet.js';
import { healthOperations } from './health.js';
import { ledgerOperations } from './ledger.js';
import { lockOperations } from './locks.js';
import { rolloutOperations } from './rollouts.js';
import { taskOperations } from './tasks.js';

export const OPERATIONS = {
  ...rolloutOperations,
  ...ledgerOperations,
  ...fleetOperations,
  ...lockOperations,
  ...taskOperations,
  ...healthOperations,
};

export type Operations = typeof OPERATIONS;
