import type { AppView } from '../cluster.js';
import { formatDuration, SECOND } from '../duration.js';
import { ended, type Outcome } from '../result.js';
import type { Expectation } from '../verdict.js';
import { Agenda } from './agenda.js';
import { type Arrival, arrivalOf, ownsOperation, showsImages, supersession } from './arrival.js';
import type { Baseline } from './baseline.js';
import { comparisonTrouble } from './comparison.js';
import { degradation, drift, healthOf } from './health.js';
import { hasFailed } from './operation.js';
import { createdBefore, newPods, podFailure, restartsOfVersion, unreadyPods } from './pods.js';
import { pauseWarnings, rollingWait } from './rolling.js';
import { Scene } from './scene.js';
import { syncTrouble } from './sync.js';
import type { Observation, Ruling, Wait } from './types.js';
import { sentence, tidy } from './words.js';
import { nameOf } from './workload.js';

const LOOK_AGAIN = SECOND;
const FIRST_ANSWER = 5 * SECOND;
const LAST_ANSWER = 10 * SECOND;
const MAX_WARNINGS = 20;

/** Everything holds, but for these. */
interface Pass {
  warnings: string[];
}
type Finding = Outcome | Wait | Pass;

const isOutcome = (finding: Finding): finding is Outcome => 'status' in finding;
const isWait = (finding: Finding): finding is Wait => 'text' in finding;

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
  if (sighting.kind === 'blind') return { text: `Argo CD to answer (${tidy(sighting.why)})`, code: 'argo-unreachable' };
  if (fresh) return ended('app-deleted', `${app} was deleted during the rollout.`);
  agenda.every(LOOK_AGAIN, { kind: 'look' });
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
  const failure = supersession(scene, arrival) ?? (reached.arrived && (podFailure(scene) ?? degradation(scene)));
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
}

/** The images that only Argo CD reports must be in some pod, if any pod has their repository. */
function unseenPodsWait(scene: Scene): Wait | undefined {
  const inPods = scene.app.status?.summary?.images ?? [];
  const keepsPods = (image: string): boolean =>
    scene.resources.some((one) => !one.kind.endsWith('Job') && scene.includes(scene.imagesAt(one), image));
  const absent = scene.reported.find(
    (image) => keepsPods(image) && scene.versionsOf(image, inPods).length > 0 && !scene.includes(inPods, image),
  );
  return absent ? { text: `a pod to run ${absent}` } : undefined;
}

function lastChecks(scene: Scene, { vouched }: Arrival): Wait | Pass {
  const { app, agenda, expectation, operation, reported } = scene;
  if ((app.status?.sync?.status ?? 'Unknown') === 'Unknown') return { text: 'Argo CD to compare the app' };
  const health = unseenPodsWait(scene) ?? healthOf(scene);
  if (isWait(health)) return health;
  const excused = drift(scene).excused.map(
    (one) => `${nameOf(one)} was out of sync before this rollout, and still is.`,
  );

  // Synced and Healthy at the change's revision come from one comparison. Anything less may be left from an earlier one.
  const { synced } = agenda.clocks.reached;
  const isTiedToChange = vouched || (synced && showsImages(scene, operation));
  const mayBeStale = !isTiedToChange || reported.length > 0 || excused.length > 0 || health.warnings.length > 0;
  // Nothing but a fresh render shows that manifests which needed no sync were rendered at all.
  const mayBeCached = expectation.file !== undefined && expectation.change?.committed && !synced;
  if ((mayBeStale || mayBeCached) && !agenda.confirmed('passing', mayBeCached ? 'hard' : 'normal'))
    return { text: 'Argo CD to confirm the status' };

  const warnings = [...pauseWarnings(scene), ...health.warnings, ...excused];
  if (!scene.seesWorkloads)
    warnings.unshift(
      "The app runs in another cluster, whose pods slipway cannot see: the verdict rests on Argo CD's status. Set ARGO_URL to see them.",
    );
  else if (reported.length > 0)
    warnings.unshift(
      `No workload that slipway can read has ${reported.join(', ')}: the verdict rests on Argo CD's status.`,
    );
  if (operation && hasFailed(operation))
    warnings.push(sentence(`The app's last sync, which this version did not need, failed: ${tidy(operation.message)}`));
  return { warnings };
}

/** Whether the version has faltered since `since`. A pod that an autoscaler has just added only delays the verdict. */
function hasFaltered(scene: Scene, since: number, restarts: number, isPassing: boolean): boolean {
  if (restartsOfVersion(scene) > restarts) return true;
  if (isPassing) return false;
  const { app, carriers, missing, reported } = scene;
  const health = app.status?.health?.status;
  const hasLostPod = carriers.some(
    (workload) =>
      !workload.kind.endsWith('Job') &&
      unreadyPods(newPods(scene, workload)).some((pod) => createdBefore(pod, since + SECOND)),
  );
  const isUnwell = health !== scene.baseline.health && health === 'Degraded';
  return hasLostPod || isUnwell || missing.length > 0 || (reported.length > 0 && health !== 'Healthy');
}

function soak(scene: Scene, finding: Finding): Finding {
  const { agenda, expectation, observation } = scene;
  const { clocks, now } = agenda;
  const { soak: length, fireAndForget } = expectation.settings;
  if (isOutcome(finding) || length === 0 || fireAndForget) return finding;
  if (clocks.soak && hasFaltered(scene, clocks.soak.since, clocks.soak.restarts, !isWait(finding))) delete clocks.soak;
  if (isWait(finding)) return finding;

  const isTooLate = now >= limitOf(expectation, agenda);
  if (!clocks.soak && clocks.reached.soak && isTooLate)
    return { text: `the version to stay healthy for ${formatDuration(length)}`, firstHand: true };
  clocks.reached.soak = true;
  clocks.soak = { since: clocks.soak?.since ?? now, restarts: restartsOfVersion(scene) };
  if (agenda.passed(clocks.soak.since + length)) {
    // A watch that has gone silent looks just like a version that stays healthy.
    if (observation.fresh) return finding;
    agenda.every(LOOK_AGAIN, { kind: 'look' });
  }
  return { text: `the soak of ${formatDuration(length)} to end`, soaking: true };
}

function limitOf({ deadline, settings }: Expectation, { clocks }: Agenda): number {
  return Math.max(deadline + (clocks.reached.soak ? settings.soak : 0), clocks.patientUntil ?? 0);
}

/** What a wait comes to once the timeout is spent. Undefined until then, and while it makes sure. */
function overdue(expectation: Expectation, observation: Observation, agenda: Agenda, wait: Wait): Outcome | undefined {
  const { sighting, fresh, failures } = observation;
  if (wait.soaking || !agenda.passed(limitOf(expectation, agenda))) return undefined;
  const isOutage = wait.code === 'argo-unreachable' || wait.code === 'git-unreachable';
  // A controller that has stopped leaves a status that looks just like a version that does not arrive.
  if (!isOutage && !wait.firstHand && !agenda.confirmed('overdue')) {
    const { answered, firstAskedAt = agenda.now } = agenda.clocks.refresh;
    const isSilent =
      answered === undefined ? agenda.passed(firstAskedAt + FIRST_ANSWER) : agenda.lasted('overdue', LAST_ANSWER);
    if (!isSilent) return undefined;
    const why = failures?.refresh ? tidy(failures.refresh) : 'check its application controller';
    return ended('argo-unreachable', sentence(`Argo CD did not answer a refresh of ${expectation.app}: ${why}`));
  }
  if (!fresh) {
    agenda.every(LOOK_AGAIN, { kind: 'look' });
    return undefined;
  }
  if (sighting.kind === 'blind')
    return ended(
      'argo-unreachable',
      sentence(`Argo CD could not be seen when the timeout passed: ${tidy(sighting.why)}`),
    );
  const detail = wait.evidence?.find(({ message }) => message && !wait.text.includes(message))?.message;
  const message = `The timeout passed while waiting for ${wait.text}${detail ? ` (${detail})` : ''}`;
  return ended(wait.code ?? 'timeout', sentence(message), wait.evidence);
}
