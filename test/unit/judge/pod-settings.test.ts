import assert from 'node:assert/strict';
import { trimWorkload } from '../../../src/argo/fields.js';

const spec = {
  imagePullSecrets: [{ name: 'pull' }],
  initContainers: [
    { name: 'init', envFrom: [{ configMapRef: { name: 'all' } }, { prefix: 'A', secretRef: { name: 'all' } }] },
  ],
  containers: [
    {
      name: 'app',
      env: [
        { name: 'secret', value: 'plain' },
        { name: 'A', valueFrom: { configMapKeyRef: { name: 'one', key: 'a' } } },
        { name: 'B', valueFrom: { secretKeyRef: { name: 'one', key: 'b', optional: true } } },
      ],
    },
  ],
  volumes: [
    { name: 'a', configMap: { name: 'files', items: [{ key: 'k', path: 'p' }] } },
    { name: 'b', secret: { secretName: 'files' } },
    { name: 'c', projected: { sources: [{ configMap: { name: 'all' } }, { secret: { name: 'projected' } }] } },
    { name: 'd', csi: { driver: 'x', nodePublishSecretRef: { name: 'csi' } } },
    { name: 'e', persistentVolumeClaim: { claimName: 'data' } },
  ],
};

describe('the ConfigMaps and Secrets of a workload', () => {
  const configMaps = ['all', 'files', 'one'].map((name) => `ConfigMap/${name}`);
  const secrets = ['all', 'csi', 'files', 'one', 'projected', 'pull'].map((name) => `Secret/${name}`);
  const specs = {
    Pod: spec,
    Deployment: { template: { spec } },
    CronJob: { jobTemplate: { spec: { template: { spec } } } },
  };

  for (const [kind, whole] of Object.entries(specs)) {
    it(`are kept by name for a ${kind}, without its environment`, () => {
      const trimmed = trimWorkload(kind, { metadata: { name: 'web' }, spec: whole });
      assert.deepEqual(trimmed.usesSettings.toSorted(), [...configMaps, ...secrets]);
      assert.doesNotMatch(JSON.stringify(trimmed), /plain/);
    });
  }
});
