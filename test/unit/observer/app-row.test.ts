import assert from 'node:assert/strict';
import { observedRow } from '../../../src/observer/app-row.js';
import { viewOf } from './scripted-fleet.js';

describe('observedRow', () => {
  const { app, workloads = [] } = viewOf('a');

  it('leaves hooks out', () =>
    assert.deepEqual(
      observedRow({ app, workloads: [...workloads, { ...viewOf('migrate').workloads![0]!, hook: true }] }),
      observedRow({ app, workloads }),
    ));

  it("takes the images of an app in another cluster from its status, and each source's revision", () => {
    const status = { sync: { revisions: ['1.2.0', 'c1', 'c1'] }, summary: { images: ['shop/a:far'] } };
    const row = observedRow({ app: { ...app, status } });
    assert.deepEqual([row.images, row.revision, row.workloads], [['shop/a:far'], '1.2.0,c1', []]);
  });

  it('shows an app that Argo CD has not compared yet', () => {
    const { revision, sync, health } = observedRow({ app: { ...app, status: undefined }, workloads: [] });
    assert.deepEqual([revision, sync, health], [null, 'Unknown', 'Unknown']);
  });
});
