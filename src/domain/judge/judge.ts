import type { AppView } from '../common/cluster.js';
import { type Outcome, outcomeFor } from '../rollout/result.js';
import { Agenda } from './agenda.js';
import { arrivalOf, ownsOperation } from './arrival.js';
import type { Baseline } from './baseline.js';
import { comparisonTrouble } from './comparison.js';
import { overdue } from './deadline.js';
import type { Expectation } from './expectation.js';
import { degradation } from './health.js';
import { lastChecks } from './passing.js';
import { podFailure } from './pod-failures.js';
import { rollingWait } from './rolling.js';
import { Scene } from './scene.js';
import { soak } from './soak.js';
import { supersession } from './supersession.js';
import { syncTrouble } from './sync.js';
import { type Finding, isOutcome, isWait, type Observation, type Ruling, type Wait } from './types.js';
import { tidy } from './words.js';

const MAX_WARNINGS = 20;

/** Makes every verdict. It reads no clock and does nothing itself: the caller does the actions, and keeps the clocks. */
export function judge(expectation: Expectation, baseline: Baseline, observation: Observation, now: number): Ruling {
  const { sighting } = observation;
  const view = sighting.kind === 'seen' && !isDeleted(sighting.view, baseline) ? sighting.view : undefined;
  const agenda = new Agenda(observation.clocks, now, view?.app);
  const scene = view && new Scene(expectation, baseline, observation, agenda, view);
  let finding = scene ? soak(scene, examine(scene)) : unseen(expectation, observation, agenda);
  if (isWait(finding)) finding = overdue(expectation, observation, agenda, finding) ?? finding;
  if (isOutcome(finding)) return { kind: 'verdict', judgement: { ...finding, warnings: [] } };
  if (!isWait(finding))
    return { kind: 'verdict', judgement: { status: 'deployed', warnings: finding.warnings.slice(0, MAX_WARNINGS) } };

  if (agenda.clocks.refresh.firstAskedAt === undefined) agenda.wantRefresh(true);
  agenda.planRefresh(!expectation.change, baseline.reconciledAt);
  const { actions, wakeAt, clocks } = agenda;
  return { kind: 'waiting', waitingFor: finding.text, actions, wakeAt, clocks };
}

function isDeleted({ app: { metadata } }: AppView, baseline: Baseline): boolean {
  return Boolean(metadata.deletionTimestamp) || metadata.uid !== (baseline.uid ?? metadata.uid);
}

function unseen({ app }: Expectation, { sighting, fresh }: Observation, agenda: Agenda): Outcome | Wait {
  // What was not seen may have been anything.
  delete agenda.clocks.soak;
  if (sighting.kind === 'unavailable')
    return { text: `Argo CD to answer (${tidy(sighting.why)})`, code: 'argo-unreachable' };
  if (fresh) return outcomeFor('app-deleted', `${app} was deleted during the rollout.`);
  agenda.look();
  return { text: `${app}, which seems to have been deleted`, code: 'argo-unreachable' };
}

function examine(scene: Scene): Finding {
  if (scene.expectation.settings.fireAndForget)
    return { warnings: ['Nothing was verified, since the app has argo-watcher/fire-and-forget.'] };

  const { reached } = scene.agenda.clocks;
  const arrival = arrivalOf(scene);
  const comparison = comparisonTrouble(scene, arrival);
  const hasArrived = !arrival.wait && !comparison;
  const isOurs = hasArrived && ownsOperation(scene, arrival);
  if (hasArrived) noteProgress(scene, isOurs);

  // Until Argo CD knows of the change, good and bad news both describe an older version.
  const failure =
    supersession(scene, arrival) ?? (reached.arrived && (podFailure(scene, isOurs) ?? degradation(scene)));
  return (
    failure ??
    comparison ??
    arrival.wait ??
    syncTrouble(scene, arrival, isOurs) ??
    rollingWait(scene) ??
    lastChecks(scene, arrival)
  );
}

function noteProgress(scene: Scene, isOurs: boolean | undefined): void {
  const { agenda, missing, carriers, operation, expectation } = scene;
  const { reached } = agenda.clocks;
  reached.arrived = true;
  if (missing.length > 0) return;
  if (isOurs && operation?.phase === 'Succeeded') reached.synced = true;
  // Rendered manifests may keep their images, and so may a rollback that the bad version never displaced.
  const isInSync = expectation.file === undefined && !carriers.some(({ ref }) => scene.isOutOfSync(ref));
  if (reached.synced ?? isInSync) reached.applied = true;
  if (reached.applied && scene.hooked.length + scene.reported.length === 0) reached.templated = true;
}
