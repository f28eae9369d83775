import assert from 'node:assert/strict';
import { withUndoneBy } from '../../../src/api/undone-by.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { finished } from '../../../src/domain/rollout/result.js';
import { openLedger } from '../../../src/ledger/open.js';
import { scratchDir } from '../../support/index.js';
import { recordingLog, sampleResult } from '../../support/samples.js';

describe('withUndoneBy', () => {
  const deployed = finished(
    sampleResult({ images: ['web:2'], warnings: ['earlier'] }),
    { status: 'deployed' },
    Date.now(),
  );
  const running = (image: string) => async () => ({
    workloads: [
      { object: { kind: 'Deployment', spec: { template: { spec: { containers: [{ name: 'app', image }] } } } } },
    ],
  });
  let ledger;
  before(() => (ledger = openLedger({ directory: scratchDir('undone'), log: recordingLog() })).save(deployed));
  after(() => ledger.close());

  const read = (view) => withUndoneBy({ ledger, argo: { for: () => ({ view }) } as any }, deployed);

  it('warns, and claims nothing, when Argo CD does not answer', async () => {
    const { status, undoneBy, warnings } = await read(() => Promise.reject(new Outage('argo-unreachable', 'Down.')));
    assert.deepEqual([status, undoneBy, warnings.length, warnings[0]], ['deployed', undefined, 2, 'earlier']);
    assert.match(warnings[1], /Argo CD did not answer, so slipway cannot say whether this version still runs/);
  });

  it('adds no warning when Argo CD answers', async () => {
    assert.deepEqual(await read(running('web:2')), deployed);
    assert.deepEqual(await read(running('web:1')), { ...deployed, undoneBy: { how: 'replaced', images: ['web:1'] } });
  });
});
