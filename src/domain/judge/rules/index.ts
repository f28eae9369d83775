// The judge's second step: its rules, in the order in which they apply. Each reads the view and returns a finding.
import type { RolloutView } from '../facts/types.js';
import { applyRules, type Finding, pass } from '../finding.js';
import { changeHasArrived } from './arrival.js';
import { containersCanStart, volumesCanMount } from './cannot-start.js';
import { applyChecks } from './checks.js';
import { appCanBeCompared } from './comparison.js';
import { statusIsCurrent } from './confirmation.js';
import { mentionCrash, mentionStoppedPods, noCrashLoop, noRepeatedEviction } from './crashes.js';
import { requireFreshness } from './freshness.js';
import { appIsHealthy, appNotDegraded, noControllerGaveUp, noResourceDegraded } from './health.js';
import { changeCanBeHydrated } from './hydration.js';
import { podsAreAdmitted, syncCanSucceed } from './refusals.js';
import { podsAreVisible, reportedImagesRun, workloadsHaveRolled } from './rolling.js';
import { applySettleTime } from './settle.js';
import { applySoak } from './soak.js';
import { gitStillAsksForChange } from './supersession.js';
import { changeIsSynced } from './sync.js';
import { warnOfWeakEvidence } from './warnings.js';

type Rule = (view: RolloutView) => Finding;

/** Evidence against the version. These never wait: they end the rollout, or pass. */
const FAILURE_RULES: Rule[] = [
  noCrashLoop,
  noRepeatedEviction,
  containersCanStart,
  volumesCanMount,
  podsAreAdmitted,
  syncCanSucceed,
  noControllerGaveUp,
  noResourceDegraded,
  appNotDegraded,
];

/** Evidence for the version. The first that is missing is what the rollout waits for. */
const PROGRESS_RULES: Rule[] = [
  appCanBeCompared,
  changeCanBeHydrated,
  changeHasArrived,
  changeIsSynced,
  workloadsHaveRolled,
  podsAreVisible,
  reportedImagesRun,
  warnOfWeakEvidence,
  appIsHealthy,
  statusIsCurrent,
];

export function evaluate(view: RolloutView): Finding {
  const { fireAndForget, checks = [] } = view.expectation.settings;
  if (fireAndForget && checks.length === 0)
    return pass({ warnings: ['Nothing was verified, since the app has argo-watcher/fire-and-forget.'] });

  // Until Argo CD knows of the change, bad news describes an older version.
  const failureRules = view.state.reached.arrived ? FAILURE_RULES : [];
  const finding = applyRules([gitStillAsksForChange, ...failureRules, ...PROGRESS_RULES], view);
  const soaked = applySoak(view, finding);
  const settled = applySettleTime(view, soaked);
  const checked = applyChecks(view, finding, settled);
  return mentionCrash(view, mentionStoppedPods(view, requireFreshness(view, checked)));
}
