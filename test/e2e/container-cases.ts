// Rollouts whose verdict turns on what the kubelet reports.
import assert from 'node:assert/strict';
import { rewriteImages } from '../support/admission.js';
import { DEFAULT_SETTLE, expectResult, imageOf, liveImages, MANAGED, sampleApp } from '../support/index.js';
import {
  appContainer,
  atTag,
  hook,
  mainWorkload,
  NO_PROBE,
  probe,
  TAG,
  template,
  workload,
  type WorkloadOptions,
} from '../support/workloads.js';
import { type Case, type Cases, ends, secondsTaken, SHORT_GRACE } from './verdict-runner.js';

const settleFor = (duration: string) => ({ ...MANAGED, 'slipway/settle': duration });
const ONE_RESTART = { ...MANAGED, 'slipway/max-restarts': '1' };
const MIRROR = { index: 0, from: 'registry.example.com/shop/', to: 'registry.example.com/mirror/of-shop/' };

const appWith = (options: WorkloadOptions, annotations: object = {}) => ({
  annotations: { ...MANAGED, ...DEFAULT_SETTLE, ...annotations },
  files: (name: string) => mainWorkload(name, options),
});
const UNPROBED = appWith({ container: NO_PROBE });

const BARE_POD = {
  files: (name: string) =>
    template(name, 'deployment', {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name },
      spec: { containers: [appContainer(name)] },
    }),
};

/** The pods mount a Secret or ConfigMap that is named after the tag, and only v1 has one. */
function missingVolume(kind: 'Secret' | 'ConfigMap'): Case {
  return async (world, name) => {
    const source =
      kind === 'Secret' ? { secret: { secretName: `${name}-${TAG}` } } : { configMap: { name: `${name}-${TAG}` } };
    const files = {
      ...template(name, 'settings', { apiVersion: 'v1', kind, metadata: { name: `${name}-v1` } }),
      ...mainWorkload(name, {
        pod: { volumes: [{ name: 'settings', ...source }] },
        container: { volumeMounts: [{ name: 'settings', mountPath: '/settings' }] },
      }),
    };
    const result = await ends('config-error', 'v2', { annotations: SHORT_GRACE, files })(world, name);
    assert.match(JSON.stringify(result.reason), new RegExp(`${name}-v2.* not found`));
    assert.ok(secondsTaken(result) >= 4, 'it did not wait for the grace');
  };
}

/** Each pod soon fills its disk. A real kubelet takes up to 25 s to notice. */
function evictions(tag: string, code: string, timeout: string): Case {
  return async (world, name) => {
    const container = { resources: { limits: { 'ephemeral-storage': '4Mi' } } };
    await sampleApp(world.rig, { name, ...appWith({ container }) });
    const result = await world.deploy(name, tag, '--soak', '45s', '--timeout', timeout);
    expectResult(result, 'failed', code);
    assert.match(JSON.stringify(result.reason), /evict|replaced/i);
  };
}

/** The probe gives up after 30 s, and the program exits 0 on its SIGTERM. */
function cleanProbeKill(tag: string, probes: object): Case {
  return async (world, name) => {
    const options = appWith({ container: probes }, ONE_RESTART);
    const { reason } = await ends('probe-failed', tag, options, '--timeout', '90s')(world, name);
    const [evidence] = reason?.evidence ?? [];
    assert.deepEqual([evidence?.exitCode, evidence?.stage], [0, 'health-check-timeout']);
  };
}

/** Beside the app runs a worker whose tag the chart derives from the app's, and which crashes at v2. */
function derivedTag(repositoryOf: (name: string) => string): Case {
  return async (world, name) => {
    const image = `${repositoryOf(name)}:${TAG}-worker${atTag('v2', '-crash')}`;
    const files = template(name, 'worker', workload(`${name}-worker`, { container: { image } }));
    const { reason } = await ends('crash-loop', 'v2', { files })(world, name);
    assert.match(reason?.evidence?.[0]?.resource ?? '', /-worker$/);
  };
}

/** `npm test` plays these. */
export const quickContainerCases: Cases = {
  'no probe, and an exit after 1 s': ends('crash-loop', 'v2-exit1', UNPROBED),
  async 'no probe, and healthy'(world, name) {
    const options = appWith({ container: NO_PROBE }, settleFor('3s'));
    const result = await ends('deployed', 'v2', options)(world, name);
    assert.match(result.warnings.join(), /probe/);
    assert.ok(secondsTaken(result) >= 3, 'it did not wait for the settle time');
  },
  'a bare Pod whose new tag has the same content': ends('deployed', 'v2-retag', BARE_POD),
  'a missing Secret volume': missingVolume('Secret'),
  async 'a crash loop in an image that admission rewrote'(world, name) {
    await rewriteImages(world.rig, name, MIRROR);
    await ends('crash-loop', 'v2-crash')(world, name);
  },
};

/** `npm run test:verdicts` plays these too. */
export const moreContainerCases: Cases = {
  'evictions during the soak, with exit code 0': evictions('v2-fill3', 'timeout', '60s'),
  'evictions during the soak, with a kill': evictions('v2-hog3', 'crash-loop', '90s'),
  'a failed pull, and then one that outlasts the grace': ends(
    'deployed',
    // A real kubelet tries again after 10 to 15 s, which the grace has to cover.
    'v2-slowpull20',
    appWith({}, { 'slipway/grace': '20s' }),
    '--timeout',
    '90s',
  ),
  'a liveness kill with exit code 0': cleanProbeKill('v2-hang', {
    livenessProbe: probe('/healthz', { failureThreshold: 30 }),
  }),
  'a startup kill with exit code 0': cleanProbeKill('v2-slow99', {
    startupProbe: probe('/readyz', { failureThreshold: 30 }),
  }),

  'no probe, and an exit at once': ends('crash-loop', 'v2-crash', UNPROBED),
  'no probe, and an exit after 0.3 s': ends('crash-loop', 'v2-exit0.3', UNPROBED),
  'no probe, and an exit after 3 s': ends('crash-loop', 'v2-exit3', UNPROBED),
  async 'no probe, and the default settle time'(world, name) {
    const result = await ends('deployed', 'v2', UNPROBED)(world, name);
    assert.ok(secondsTaken(result) >= 10, 'it did not wait for the settle time');
  },
  async 'a readiness probe, which needs no settle time'(world, name) {
    const { warnings } = await ends('deployed', 'v2', appWith({}, settleFor('10m')))(world, name);
    assert.deepEqual(warnings, []);
  },
  'a startup probe, which needs no settle time': ends(
    'deployed',
    'v2-slow3',
    appWith({ container: { ...NO_PROBE, startupProbe: probe('/readyz', { failureThreshold: 30 }) } }, settleFor('10m')),
  ),
  async 'one restart, and then the settle time'(world, name) {
    const result = await ends('deployed', 'v2-hiccup', appWith({}, settleFor('8s')))(world, name);
    assert.ok(secondsTaken(result) >= 8, 'it did not wait for the settle time');
  },
  async 'the first crash in the progress'(world, name) {
    // With only one crash, no later one can be what the progress shows.
    await sampleApp(world.rig, { name, ...appWith({}) });
    const { stderr, json } = await world.cli('deploy', name, '--image', `${imageOf(name)}:v2-hiccup`, '--json');
    assert.match(stderr, /waiting for .*exited with code 1/);
    expectResult(json, 'deployed');
  },
  async 'a crash loop in the progress, before its verdict'(world, name) {
    await sampleApp(world.rig, { name, ...UNPROBED });
    const { stderr, json } = await world.cli('deploy', name, '--image', `${imageOf(name)}:v2-exit3`, '--json');
    assert.match(stderr, /waiting for .*exited with code 1/);
    expectResult(json, 'failed', 'crash-loop');
  },

  async 'a healthy image that admission rewrote'(world, name) {
    await rewriteImages(world.rig, name, MIRROR);
    await ends('deployed', 'v2')(world, name);
  },
  async 'a crash during the soak, beside a proxy whose image admission sets'(world, name) {
    await rewriteImages(world.rig, name, { index: 1, from: 'auto', to: `${imageOf('proxy')}:v1` });
    const containers = [appContainer(name), { name: 'proxy', image: 'auto', args: ['--no-port'] }];
    await ends('crash-loop', 'v2-flap6', appWith({ pod: { containers } }), '--soak', '20s')(world, name);
  },

  'a missing ConfigMap volume': missingVolume('ConfigMap'),
  'a bare Pod that crashes': ends('crash-loop', 'v2-crash', BARE_POD),
  'a container that runs out of memory': ends('oom-killed', 'v2-oom'),
  async 'a sidecar that crashes'(world, name) {
    const image = `${imageOf(name)}:${TAG}${atTag('v2', '-crash')}`;
    const initContainers = [{ name: 'proxy', image, args: ['--no-port'], restartPolicy: 'Always' }];
    await ends('crash-loop', 'v2', appWith({ pod: { initContainers } }))(world, name);
  },

  'a derived tag of the same image that crashes': derivedTag(imageOf),
  'a derived tag of another image that crashes': derivedTag((name) => imageOf(`${name}-worker`)),
  async 'a hook on the new version, and the Deployment on the old'(world, name) {
    const files = {
      ...mainWorkload(name, { container: { image: '{{ .Values.image.repository }}:v1' } }),
      ...hook(name, 'PreSync', `${imageOf(name)}:${TAG}`),
    };
    await sampleApp(world.rig, { name, files, annotations: SHORT_GRACE });
    expectResult(await world.deploy(name, 'v2', '--timeout', '30s'), 'failed');
    assert.deepEqual(await liveImages(world.rig, name), [`${imageOf(name)}:v1`]);
  },
};

/** The stand-in kubelet has no logs, and starts no command. */
export const realNodeCases: Cases = {
  async "a crashed container's logs"(world, name) {
    const annotations = { ...MANAGED, 'slipway/show-logs': 'true' };
    const { reason } = await ends('crash-loop', 'v2-crash', { annotations })(world, name);
    assert.match(JSON.stringify(reason?.evidence), /v2-crash: lost the database connection/);
  },
  async 'a command that is not in the image'(world, name) {
    const container = { command: [atTag('v2', '/missing', '/program')] };
    const { reason } = await ends('config-error', 'v2', appWith({ container }))(world, name);
    assert.match(JSON.stringify(reason), /\/missing/);
  },
};
