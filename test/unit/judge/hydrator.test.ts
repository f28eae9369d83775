// An app with `spec.sourceHydrator`. The rollout's commit is on the dry branch, and Argo CD syncs the hydrator's own.
import { applied, crashing, OLD, oldView, OURS, REPO, rolling, sync, V2, view } from './builders.js';
import { table } from './play.js';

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

describe('judge: hydrated apps', () =>
  table({
    'is deployed once the hydrated commit is synced': {
      before,
      sees: [
        [0, before],
        [5, oldView({ spec, status })],
        [10, oldView({ spec, status, revision: HYDRATED, outOfSync: ['web'] })],
        [12, view(synced)],
      ],
      ends: 'deployed',
      at: 12,
    },
    'fails when the new pods crash': { before, sees: rolling(crashing(3), synced), ends: 'crash-loop' },
    'is not deployed while nothing is hydrated': { before, sees: before, ends: 'timeout' },
    'is not deployed while the hydrated commit waits on another branch': {
      before,
      sees: oldView({ spec, status }),
      ends: 'timeout',
    },
  }));
