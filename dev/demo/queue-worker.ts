// The part of the demo that needs real containers, for their logs.
import { DEFAULT_SETTLE, deployment, imageOf, MANAGED, sampleApp } from '../rig/apps.js';
import type { World } from '../rig/world.js';
import { say, show } from './show.js';

const NAME = 'mailer';

export async function showQueueWorker(world: World): Promise<void> {
  say(`The queue worker "${NAME}" has no readiness probe, so Kubernetes calls it ready as soon as it runs.
Its next version exits after 3 s, every time. slipway waits long enough to see that.`);
  const manifest = deployment(NAME, `${imageOf(NAME)}:v1`, 1).replace(/^ +readinessProbe:.*\n/m, '');
  await sampleApp(world.rig, {
    name: NAME,
    kind: 'plain',
    annotations: { ...MANAGED, ...DEFAULT_SETTLE, 'slipway/show-logs': 'true' },
    files: { [`apps/${NAME}/deployment.yaml`]: manifest },
  });
  await show(world, `deploy ${NAME} --image ${imageOf(NAME)}:v2-exit3 --rollback`, 1);
}
