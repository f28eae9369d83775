// An app with `spec.sourceHydrator`. The rollout's commit is on the dry branch, and Argo CD syncs the hydrator's own.
import {
  applied,
  crashing,
  LATER,
  OLD,
  oldView,
  OURS,
  REPO,
  rolling,
  sync,
  V1,
  V2,
  V3,
  view,
  workload,
} from './builders.js';
import { table, TIMEOUT } from './play.js';

const [OLD_DRY, HYDRATED] = ['d', 'e'].map((digit) => digit.repeat(40)) as [string, string];

const spec = {
  source: undefined,
  sourceHydrator: {
    drySource: { repoURL: REPO, path: 'web', targetRevision: 'main' },
    syncSource: { targetBranch: 'env/prod', path: 'web' },
  },
};

function statusAfter(drySHA: string, hydratedSHA: string): any {
  const lastSuccessfulOperation = { drySHA, hydratedSHA };
  return {
    sourceHydrator: { lastSuccessfulOperation, currentOperation: { phase: 'Hydrated', ...lastSuccessfulOperation } },
  };
}

const before = oldView({ spec, status: statusAfter(OLD_DRY, OLD) });
const status = statusAfter(OURS, HYDRATED);
const synced = { spec, status, revision: HYDRATED, operation: sync(HYDRATED, 'Succeeded', [applied([V2])]) };

const whileOld = (currentOperation: object) =>
  oldView({ spec, status: { sourceHydrator: { ...statusAfter(OLD_DRY, OLD).sourceHydrator, currentOperation } } });
const failed = (message: string, drySHA = '') => whileOld({ phase: 'Failed', message, drySHA });
const NO_RENDER = 'failed to get repo objects: execution error at (web/templates/web.yaml)';

describe('judge: hydrated apps', () =>
  table({
    'is deployed once the hydrated commit is synced': {
      before,
      sees: [
        [0, before],
        [5, oldView({ spec, status })],
        [10, oldView({ spec, status, revision: HYDRATED, outOfSync: ['web'] })],
        [11, view(synced)],
      ],
      ends: 'deployed',
      at: 11,
    },
    'fails when the new pods crash': { before, sees: rolling(crashing(3), synced), ends: 'crash-loop' },
    'does not pass a rollback on pods that the hydrator is about to replace': {
      before,
      expectation: { images: [V1] },
      sees: [
        [0, before],
        [20, oldView({ spec, status, revision: HYDRATED })],
      ],
      ends: 'deployed',
      at: 20,
    },
    'fails when its commit cannot be hydrated': {
      before,
      sees: failed(NO_RENDER, OURS),
      ends: 'manifest-error',
      says: /execution error/,
    },
    'after the grace, where the failure names no commit': {
      before,
      sees: [
        [0, failed(NO_RENDER)],
        [30, whileOld({ phase: 'Hydrating' })],
        [31, failed(NO_RENDER)],
      ],
      ends: 'manifest-error',
      at: 60,
    },
    'but not on a failure that its commit mends': {
      before,
      sees: [
        [0, failed(NO_RENDER)],
        [20, view(synced)],
      ],
      ends: 'deployed',
      at: 20,
    },
    'is aborted if the hydrator cannot push': {
      before,
      sees: failed('failed to commit hydrated manifests: denied', OURS),
      ends: 'argo-unreachable',
      at: TIMEOUT,
    },
    'is not applied if the hydrated commit lacks the image': {
      before,
      sees: oldView({ spec, status, revision: HYDRATED }),
      ends: 'not-applied',
      at: 60,
    },
    'is superseded by a later dry commit': {
      before,
      sees: view({
        spec,
        status: statusAfter(LATER, HYDRATED),
        revision: HYDRATED,
        workloads: [workload(V3)],
        operation: sync(HYDRATED, 'Succeeded', [applied([V3])]),
      }),
      versions: { [HYDRATED]: [V3] },
      ends: 'superseded',
    },
    'but not for an older hydrated commit that Argo CD still compares': {
      before,
      sees: [
        [0, oldView({ spec, status: statusAfter(LATER, HYDRATED) })],
        [10, view({ ...synced, status: statusAfter(LATER, HYDRATED) })],
      ],
      versions: { [OLD]: [V1], [HYDRATED]: [V2] },
      ends: 'deployed',
      at: 10,
    },
    'is not deployed while nothing is hydrated': { before, sees: before, ends: 'timeout' },
    'is not deployed while the hydrated commit waits on another branch': {
      before,
      sees: oldView({ spec, status }),
      ends: 'timeout',
    },
  }));
