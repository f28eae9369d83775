import { templateImages } from '../../common/cluster.js';
import { podsOwnedBy } from './status.js';
import { type KindRules, ROLLED } from './types.js';

export const cronJob: KindRules = {
  pods: 'runs',
  makesJobs: true,

  progress: () => ROLLED,

  /** Each Job has a copy of the template that the CronJob had then. */
  currentPods({ owners = [], pods }, template) {
    const images = templateImages(template).join();
    const currentJobs = owners.filter((job) => templateImages(job).join() === images);
    return podsOwnedBy(pods, currentJobs);
  },
};
