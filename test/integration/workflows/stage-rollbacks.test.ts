import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { createStageRollbackActivities } from '../../../src/activities/release/choose-rollbacks.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { sampleResult } from '../../support/samples.js';
import { imageRepository } from './image-repository.js';

describe("the choice of a stage's rollbacks", () => {
  const [HERE, DOWN] = ['argocd/web', 'us:argocd/web'];
  const back = { app: HERE, from: ['web:1'], to: ['web:0'] };
  const wrote = (app, image = 'web:1') => sampleResult({ app, status: 'cancelled', images: [image], commit: 'c' });
  let choose;

  before(async () => {
    const dependencies = (await imageRepository()).dependencies();
    const fail = () => Promise.reject(new Outage('argo-unreachable', 'It is down.'));
    const down = { application: fail, applications: fail };
    const argo = { ...dependencies.argo, for: (app) => (app === DOWN ? down : dependencies.argo.for(app)) };
    argo.all = () => [
      { ...dependencies.argo.all()[0], knownApplications: async () => ({ kind: 'current', apps: [] }) },
    ];
    const activities = createStageRollbackActivities({ ...dependencies, argo, chooseUndo: async () => ['web:0'] });
    const environment = new MockActivityEnvironment({}, { logger: new DefaultLogger('ERROR') });
    choose = (...rollouts) => environment.run(() => activities.chooseStageRollbacks(rollouts, [HERE, DOWN]));
  });

  it('takes back what git still holds, and nothing else', async () => {
    assert.deepEqual(await choose(wrote(HERE)), { kind: 'all', rollbacks: [back], warnings: [] });
    assert.deepEqual((await choose(wrote(HERE, 'web:9'))).rollbacks, []);
  });

  it('is not held up by an Argo CD that is unavailable', async () => {
    for (const other of [wrote(DOWN), sampleResult({ app: DOWN, status: 'cancelled' })])
      assert.deepEqual(await choose(wrote(HERE), other), { kind: 'some', rollbacks: [back] });
  });

  it('fails, to be tried again, if only such apps are left', () =>
    assert.rejects(choose(wrote(DOWN)), { code: 'argo-unreachable' }));
});
