import assert from 'node:assert/strict';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { type Composition, unfinishedSyntheses } from '../../../src/domain/synthesis/resources.js';
import {
  mayWrite,
  statusAfterCommit,
  statusAfterDispatch,
  statusAfterOutcome,
} from '../../../src/domain/synthesis/status.js';
import { at, composition, inputs, plan, T } from './fixtures.js';

describe("a Composition's status", () => {
  const dispatch = (one: Composition) => statusAfterDispatch(plan([one], {}, 120).next!, 'U3', T).inFlightSynthesis;
  const running = composition({ inFlight: {} });
  const verifying = { ...running, status: statusAfterCommit(running, 'U2', 'abc') };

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
      [replaced.status?.inFlightSynthesis?.replaces, mayWrite(replaced, 'U3'), mayWrite(replaced, 'U2')],
      ['U2', true, false],
    );
    assert.equal(statusAfterCommit(replaced, 'U2', 'abc'), undefined);
    assert.equal(statusAfterOutcome(replaced, 'U2', outcomeFor('manifest-error', 'late'), T), undefined);
  });

  it('takes the right to write away at an edit or a deletion', () => {
    assert.equal(mayWrite(composition({ inFlight: {}, generation: 2 }), 'U2'), false);
    assert.equal(mayWrite(composition({ inFlight: {}, deleted: true }), 'U2'), false);
  });

  it('moves each synthesis one slot on at the commit, once', () => {
    const { inFlightSynthesis, currentSynthesis, previousSynthesis } = verifying.status!;
    assert.deepEqual([inFlightSynthesis, currentSynthesis?.commit, previousSynthesis?.uuid], [undefined, 'abc', 'U1']);
    assert.equal(statusAfterCommit(verifying, 'U2', 'abc'), undefined);
  });

  it('keeps the current synthesis when a render fails, and says why', () => {
    const status = statusAfterOutcome(running, 'U2', outcomeFor('manifest-error', 'no output'), T);
    assert.deepEqual([status?.currentSynthesis, status?.error], [running.status?.currentSynthesis, 'no output']);
    assert.deepEqual(unfinishedSyntheses({ ...running, status }), []);
  });

  it('never changes a verdict', () => {
    const deployed = { ...verifying, status: statusAfterOutcome(verifying, 'U2', { status: 'deployed' }, T) };
    assert.equal(deployed.status?.lastDeployedCommit, 'abc');
    assert.equal(statusAfterOutcome(deployed, 'U2', outcomeFor('terminated', 'late'), T), undefined);
  });
});
