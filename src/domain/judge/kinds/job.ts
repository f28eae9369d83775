import { conditionOf } from './status.js';
import { type KindRules, progressing, ROLLED } from './types.js';

export const job: KindRules = {
  pods: 'runs',
  reportsRefusalsInEvents: true,

  progress({ object }) {
    const failed = conditionOf(object, 'Failed');
    if (failed?.status === 'True') return { health: 'Degraded', missing: failed.message ?? 'it has failed' };
    if (conditionOf(object, 'Complete')?.status === 'True') return ROLLED;
    return object.spec?.suspend ? { health: 'Suspended', missing: 'it is suspended' } : progressing('not yet complete');
  },

  // A Job's template cannot change.
  currentPods: ({ pods }) => pods,
};
