import { isReady } from '../../observer/instance.js';
import { type KindRules, progressing, ROLLED } from './types.js';

/** A Pod that nothing owns. Its image changes in place: `facts/containers.ts` tells the old container from the new. */
export const barePod: KindRules = {
  pods: 'itself',

  progress({ object, pods: [pod] }) {
    const { phase, message } = object.status ?? {};
    if (phase === 'Failed') return { health: 'Degraded', missing: message ?? 'it has failed' };
    return phase === 'Succeeded' || (pod && isReady(pod)) ? ROLLED : progressing('not yet ready');
  },

  currentPods: ({ pods }) => pods,
};
