import assert from 'node:assert/strict';
import type { Container, Pod } from '../../../src/domain/common/cluster.js';
import { healthCheckDeadline, instanceOf, lastExit, workloadRow } from '../../../src/domain/observer/instance.js';
import { crashing, ended, pod, READY, STARTING, stuck, time, V2, workload } from '../judge/builders.js';

const podIn = (status: object, name = 'web-1'): Pod => pod(name, { [V2]: status });
const terminating = (given: Pod): Pod => ({ ...given, metadata: { ...given.metadata, deletionTimestamp: time(0) } });

describe('instanceOf', () => {
  const rows: [string, Pod[], string][] = [
    ['a pod without a status', [{ metadata: { name: 'web-1' } }], 'starting'],
    ['one that is not ready yet', [podIn(STARTING)], 'starting'],
    ['a ready one', [podIn(READY)], 'healthy'],
    ['one that was ready', [podIn(READY), podIn(STARTING), podIn(STARTING)], 'unhealthy'],
    ['one that has restarted since', [podIn(READY), podIn({ ...STARTING, restartCount: 1 })], 'starting'],
    ['one whose image cannot be pulled', [podIn(stuck('ImagePullBackOff'))], 'unhealthy'],
    ['one that crashed', [podIn(crashing(1))], 'failed'],
    ['one that ran out of memory', [podIn(crashing(1, 137, 'OOMKilled'))], 'killed'],
    ['one that is being deleted', [terminating(podIn(READY))], 'killed'],
    ['one that completed', [ended(podIn({}), 'Succeeded')], 'finished'],
    ['one that failed for good', [ended(podIn({}), 'Failed')], 'failed'],
  ];
  for (const [title, sightings, state] of rows) {
    it(`calls ${title} ${state}`, () => {
      const last = sightings.reduce<ReturnType<typeof instanceOf> | undefined>(
        (before, one) => instanceOf(one, before),
        undefined,
      );
      assert.equal(last?.state, state);
    });
  }
});

describe('exit stages', () => {
  const deadlines: [Partial<Container>, number][] = [
    [{}, 30],
    [{ livenessProbe: { periodSeconds: 1 } }, 30],
    [{ livenessProbe: { initialDelaySeconds: 70 } }, 100],
    [{ startupProbe: { failureThreshold: 30 }, livenessProbe: {} }, 300],
  ];
  for (const [probes, seconds] of deadlines) {
    it(`gives ${JSON.stringify(probes)} ${seconds} s`, () =>
      assert.equal(healthCheckDeadline({ name: 'app', ...probes }), seconds * 1000));
  }

  const probed: Pod = {
    metadata: { name: 'web-1' },
    spec: { containers: [{ name: 'app', livenessProbe: { initialDelaySeconds: 70 } }] },
  };
  const exited = (exitCode: number, seconds: number) => ({
    name: 'app',
    lastState: { terminated: { exitCode, startedAt: time(0), finishedAt: time(seconds) } },
  });
  const rows: [number, number, boolean, string][] = [
    [1, 100, false, 'before-health-check-timeout'],
    [137, 79, false, 'before-health-check-timeout'],
    [137, 80, false, 'health-check-timeout'],
    [143, 140, false, 'health-check-timeout'],
    [137, 141, false, 'after-health-check-timeout'],
    [137, 100, true, 'after-health-check-timeout'],
  ];
  for (const [exitCode, seconds, wasHealthy, stage] of rows) {
    it(`puts exit ${exitCode} after ${seconds} of 100 s${wasHealthy ? ', once healthy,' : ''} at ${stage}`, () =>
      assert.equal(lastExit(probed, exited(exitCode, seconds), { wasHealthy })?.stage, stage));
  }

  it("keeps an exit's stage when the next run turns healthy", () => {
    const killed = { ...probed, status: { containerStatuses: [exited(137, 100)] } };
    assert.equal(
      instanceOf(killed, { ...instanceOf(killed), state: 'healthy' }).lastExit?.stage,
      'health-check-timeout',
    );
  });
});

describe('workloadRow', () => {
  const rows: [string, number, Pod[], string][] = [
    ['every replica healthy', 1, [podIn(READY)], 'healthy'],
    ['zero replicas', 0, [], 'healthy'],
    ['a terminating pod beside them', 1, [podIn(READY), terminating(podIn(READY, 'web-0'))], 'healthy'],
    ['too few healthy', 2, [podIn(READY), podIn(STARTING, 'web-2')], 'unhealthy'],
    ['too many running', 1, [podIn(READY), podIn(STARTING, 'web-2')], 'unhealthy'],
  ];
  for (const [title, replicas, pods, status] of rows) {
    it(`is ${status} with ${title}`, () =>
      assert.equal(workloadRow(workload(V2, pods, { spec: { replicas } })).status, status));
  }
});
