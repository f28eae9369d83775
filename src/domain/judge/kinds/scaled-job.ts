import { cronJob } from './cron-job.js';
import { conditionOf } from './status.js';
import { type KindRules, progressing, ROLLED } from './types.js';

/** KEDA's: it makes Jobs from its template when there is work, as a CronJob does on a schedule. */
export const scaledJob: KindRules = {
  pods: 'runs',
  makesJobs: true,

  progress({ object }) {
    const ready = conditionOf(object, 'Ready');
    if (ready?.status === 'True') return ROLLED;
    if (ready?.status === 'False')
      return { health: 'Degraded', missing: ready.message ?? 'KEDA says that it is not ready' };
    return progressing('KEDA has not accepted it yet');
  },

  currentPods: cronJob.currentPods,
};
