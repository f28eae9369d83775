// Applications by the thousand. They live in a namespace that Argo CD does not reconcile, so their status is filled in here.
import { setTimeout as sleep } from 'node:timers/promises';
import { mapBounded } from '../../src/async.js';
import { appsPath, imageOf, MANAGED } from '../rig/apps.js';
import { head, repoUrl } from '../rig/repos.js';
import type { Rig } from '../rig/rig.js';
import { until } from '../rig/wait.js';

export const NAMESPACE = 'fleet';

export const namesIn = (repo: string, count: number): string[] =>
  Array.from({ length: count }, (_, i) => `${repo}-${i}`);

async function createInertApp(rig: Rig, repo: string, name: string, revision: string, podCount: number): Promise<void> {
  const image = `${imageOf(name)}:v1`;
  const pods = namesIn(name, podCount);
  for (const pod of pods) {
    const spec = { containers: [{ name: 'app', image }] };
    await rig.kube.create(`/api/v1/namespaces/${NAMESPACE}/pods`, { metadata: { name: pod }, spec });
  }
  const comparedTo = {
    source: { repoURL: repoUrl(rig, repo), path: `apps/${name}`, targetRevision: 'main' },
    destination: { server: 'https://kubernetes.default.svc', namespace: NAMESPACE },
  };
  await rig.kube.create(appsPath(NAMESPACE), {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name, annotations: MANAGED },
    spec: { project: 'default', ...comparedTo },
    status: {
      health: { status: 'Healthy' },
      sync: { status: 'Synced', revision, comparedTo },
      summary: { images: [image] },
      resources: pods.map((pod) => ({ version: 'v1', kind: 'Pod', namespace: NAMESPACE, name: pod })),
    },
  });
}

/** `sizes` has the number of apps for each repository. Their files are in `apps/<name>`, for each name of `namesIn`. */
export async function createInertApps(rig: Rig, sizes: Record<string, number>, podsEach: number): Promise<void> {
  await rig.kube.create('/api/v1/namespaces', { metadata: { name: NAMESPACE } });
  for (const [repo, count] of Object.entries(sizes)) {
    const revision = head(rig, repo);
    await mapBounded(namesIn(repo, count), 16, (name) => createInertApp(rig, repo, name, revision, podsEach));
  }
  const pendingPods = `/api/v1/namespaces/${NAMESPACE}/pods?fieldSelector=status.phase%3DPending&limit=1`;
  await until(
    'the pods to run',
    async () => (await sleep(1000, true)) && !(await rig.kube.get(pendingPods)).items[0],
    300,
  );
}
