// With the API server played by the test. test/integration/argo/transports.test.ts has the real one.
import assert from 'node:assert/strict';
import { KubernetesObservation } from '../../../src/argo/kubernetes/observation.js';
import { until } from '../../support/index.js';

const APP = {
  metadata: { name: 'shop', namespace: 'argocd' },
  spec: { destination: { name: 'in-cluster' } },
  status: { resources: [{ version: 'v1', kind: 'Pod', namespace: 'shop', name: 'web' }] },
};
const podIn = (phase: string) => ({ metadata: { name: 'web', namespace: 'shop' }, status: { phase } });

describe('a cached view through Kubernetes', () => {
  it('is kept while nothing changes, follows a pod at once, and is gone while its watch is down', async () => {
    const watches = new Map();
    const lists = { applications: [APP], pods: [podIn('Pending')] };
    const kube: any = {
      list: async (path) => ({ items: lists[path.split('/').at(-1)] ?? [], resourceVersion: '1' }),
      http: {
        stream: (path, { signal }, send) =>
          new Promise((end, fail) => {
            signal.addEventListener('abort', end);
            watches.set(path, { send, fail });
          }),
      },
    };
    const log = { debug() {}, info() {}, warn() {}, error() {} };
    const observation = new KubernetesObservation(kube, { namespace: 'argocd', log });
    observation.start();
    try {
      const [app] = await observation.applications();
      const first = await until('the view', () => observation.cachedView(app));
      assert.equal(observation.cachedView(app), first);

      const pods = watches.get('/api/v1/pods');
      pods.send(JSON.stringify({ type: 'MODIFIED', object: podIn('Running') }));
      assert.equal(observation.cachedView(app).workloads[0].pods[0].status.phase, 'Running');

      pods.fail(new Error('cut'));
      await until('the outage', () => observation.whyUnavailable());
      assert.equal(observation.cachedView(app), undefined);
    } finally {
      await observation.stop();
    }
  });
});
