import type { WorkloadObject } from '../../common/cluster.js';
import { podsWithTemplateImages } from './by-images.js';
import { isObserved, NOT_OBSERVED, podsLabelled } from './status.js';
import { type KindRules, progressing, ROLLED } from './types.js';

/** With `workloadRef`, the template is a Deployment's and has a generation of its own. */
function hasSeenTemplate(rollout: WorkloadObject, template: WorkloadObject): boolean {
  const seenGeneration = Number(rollout.status?.workloadObservedGeneration);
  return isObserved(rollout) && (template === rollout || seenGeneration >= (template.metadata.generation ?? 0));
}

export const argoRollout: KindRules = {
  pods: 'replicas',

  progress({ object }, template) {
    const { phase, message, abort, pauseConditions = [] } = object.status ?? {};
    if (!hasSeenTemplate(object, template)) return NOT_OBSERVED;
    if (phase === 'Degraded')
      return { health: 'Degraded', missing: message ?? 'it was aborted', ...(abort && { isFinal: true }) };
    // Such a pause is no canary's planned stop, so `slipway/accept-suspended` must not pass it.
    const isInconclusive = [message, ...pauseConditions.map(({ reason }) => reason)].some((text) =>
      text?.startsWith('Inconclusive'),
    );
    if (isInconclusive) return progressing('its analysis was inconclusive');
    if (phase === 'Paused' || object.spec?.paused) return { health: 'Suspended', missing: 'it is paused' };
    return phase === 'Healthy' ? ROLLED : progressing(message ?? 'it is progressing');
  },

  currentPods({ object, pods }, template) {
    const hash = object.status?.currentPodHash;
    if (!hash) return podsWithTemplateImages(pods, template);
    return hasSeenTemplate(object, template) ? podsLabelled(pods, 'rollouts-pod-template-hash', hash) : [];
  },

  /** With every new pod ready, the steps or an analysis hold it, and its message says which. */
  statusExplainsWait: true,
};
