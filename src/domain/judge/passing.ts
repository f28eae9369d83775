// The last conditions, once the change is synced and its workloads have rolled.
import { type Arrival, showsImages } from './arrival.js';
import { drift, healthOf } from './health.js';
import { hasFailed } from './operation.js';
import { pauseWarnings } from './rolling.js';
import type { Scene } from './scene.js';
import { isWait, type Pass, type Wait } from './types.js';
import { sentence, tidy } from './words.js';
import { nameOf } from './workload.js';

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

export function lastChecks(scene: Scene, { vouched }: Arrival): Wait | Pass {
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
      "slipway cannot see the app's pods, so the verdict rests on Argo CD's status. If they run in another cluster, set ARGO_URL; otherwise run slipway doctor.",
    );
  else if (reported.length > 0)
    warnings.unshift(
      `No workload that slipway can read has ${reported.join(', ')}: the verdict rests on Argo CD's status.`,
    );
  if (operation && hasFailed(operation))
    warnings.push(sentence(`The app's last sync, which this version did not need, failed: ${tidy(operation.message)}`));
  return { warnings };
}
