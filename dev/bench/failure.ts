import type { V1Pod } from '@kubernetes/client-node';
import { appsPath, sampleApp } from '../rig/apps.js';
import type { Rig } from '../rig/rig.js';
import { expectResult } from '../rig/world.js';
import { atMost, type Benchmark, duration, inNewWorld, median, now, series } from './measure.js';

async function timeOfThirdRestart({ kube }: Rig, name: string): Promise<number> {
  const query = `labelSelector=app=${name}&resourceVersion=0&timeoutSeconds=90`;
  for await (const { object } of kube.watch<V1Pod>(`/api/v1/namespaces/default/pods?${query}`)) {
    if (object.status?.containerStatuses?.some(({ restartCount }) => restartCount >= 3)) return now();
  }
  throw new Error(`No pod of ${name} restarted three times.`);
}

export const failure: Benchmark = (sized) =>
  inNewWorld(async (world) => {
    const { rig } = world;
    const rounds = await series(sized(5), async () => {
      const name = await sampleApp(rig);
      const verdict = world.deploy(name, 'v2-crash').then((result) => ({ result, at: now() }));
      const [evidenceAt, { result, at }] = await Promise.all([timeOfThirdRestart(rig, name), verdict]);
      expectResult(result, 'failed', 'crash-loop');
      const { status } = await rig.kube.get(`${appsPath()}/${name}`);
      return { seconds: at - evidenceAt, health: status.health.status as string };
    });
    const times = rounds.map(({ seconds }) => seconds);
    const worst = Math.max(...times);
    return [
      {
        work: "From a pod's third restart to exit 1",
        measured: `${duration(median(times))}, at worst ${duration(worst)}`,
        baseline: `Argo CD then says ${[...new Set(rounds.map(({ health }) => health))].join(' or ')}`,
        target: atMost(2, worst, ' s'),
      },
    ];
  });
