import assert from 'node:assert/strict';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { type Composition, unfinished } from '../../../src/domain/synthesis/resources.js';
import { committed, concluded, dispatched, holds } from '../../../src/domain/synthesis/status.js';
import { at, composition, inputs, plan, T } from './fixtures.js';

describe("a Composition's status", () => {
  const dispatch = (one: Composition) => dispatched(plan([one], {}, 120).next!, 'U3', T).inFlightSynthesis;
  const running = composition({ inFlight: {} });
  const verifying = { ...running, status: committed(running, 'U2', 'abc') };

  it('records the inputs and the Synthesizer at dispatch, so that a change during the render is seen', () => {
    const { inputRevisions, observedSynthesizerGeneration } = dispatch(composition({ current: null }))!;
    assert.deepEqual([inputRevisions, observedSynthesizerGeneration], [inputs(), 2]);
  });

  it('counts attempts only for a retry', () => {
    const inFlight = { canceled: at(30), attempts: 2 };
    assert.equal(dispatch(composition({ inFlight }))?.attempts, 3);
    assert.equal(dispatch(composition({ inFlight, generation: 2 }))?.attempts, 1);
  });

  it('gives a replacement a new uuid, after which the replaced one changes nothing', () => {
    const replaced = composition({ generation: 2, inFlight: dispatch(composition({ generation: 2, inFlight: {} })) });
    assert.deepEqual(
      [replaced.status?.inFlightSynthesis?.replaces, holds(replaced, 'U3'), holds(replaced, 'U2')],
      ['U2', true, false],
    );
    assert.equal(committed(replaced, 'U2', 'abc'), undefined);
    assert.equal(concluded(replaced, 'U2', outcomeFor('manifest-error', 'late'), T), undefined);
  });

  it('takes the right to write away at an edit or a deletion', () => {
    assert.equal(holds(composition({ inFlight: {}, generation: 2 }), 'U2'), false);
    assert.equal(holds(composition({ inFlight: {}, deleted: true }), 'U2'), false);
  });

  it('moves each synthesis one slot on at the commit, once', () => {
    const { inFlightSynthesis, currentSynthesis, previousSynthesis } = verifying.status!;
    assert.deepEqual([inFlightSynthesis, currentSynthesis?.commit, previousSynthesis?.uuid], [undefined, 'abc', 'U1']);
    assert.equal(committed(verifying, 'U2', 'abc'), undefined);
  });

  it('keeps the current synthesis when a render fails, and says why', () => {
    const status = concluded(running, 'U2', outcomeFor('manifest-error', 'no output'), T);
    assert.deepEqual([status?.currentSynthesis, status?.error], [running.status?.currentSynthesis, 'no output']);
    assert.deepEqual(unfinished({ ...running, status }), []);
  });

  it('never changes a verdict', () => {
    const deployed = { ...verifying, status: concluded(verifying, 'U2', { status: 'deployed' }, T) };
    assert.equal(deployed.status?.lastDeployedCommit, 'abc');
    assert.equal(concluded(deployed, 'U2', outcomeFor('terminated', 'late'), T), undefined);
  });
});
