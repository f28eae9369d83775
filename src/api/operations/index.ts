// Every operation. Its key is its method in the typed client, and its `ask` in the `request` workflow.
import assert from 'node:assert/strict';
import { auditOperations } from './audit.js';
import { blockOperations } from './blocks.js';
import { fleetOperations } from './fleet.js';
import { healthOperations } from './health.js';
import { ledgerOperations } from './ledger.js';
import { lockOperations } from './locks.js';
import { pageOperations } from './page.js';
import { releaseListOperations } from './release-lists.js';
import { releaseRolloutOperations } from './release-rollouts.js';
import { releaseOperations } from './releases.js';
import { rolloutOperations } from './rollouts.js';
import { taskOperations } from './tasks.js';
import { whoamiOperations } from './whoami.js';

export const OPERATIONS = {
  ...rolloutOperations,
  ...releaseOperations,
  ...releaseListOperations,
  ...releaseRolloutOperations,
  ...ledgerOperations,
  ...auditOperations,
  ...fleetOperations,
  ...pageOperations,
  ...lockOperations,
  ...blockOperations,
  ...taskOperations,
  ...healthOperations,
  ...whoamiOperations,
};

const GROUPS = [
  rolloutOperations,
  releaseOperations,
  releaseListOperations,
  releaseRolloutOperations,
  ledgerOperations,
  auditOperations,
  fleetOperations,
  pageOperations,
  lockOperations,
  blockOperations,
  taskOperations,
  healthOperations,
  whoamiOperations,
];

// A later group would silently replace an operation of the same name, and with it its permission.
assert.deepEqual(GROUPS.flatMap(Object.keys), Object.keys(OPERATIONS), 'Two operations have the same name.');

export type Operations = typeof OPERATIONS;
