import assert from 'node:assert/strict';
import fc from 'fast-check';
import { classify, retryTime } from '../../../src/domain/synthesis/classify.js';
import { inputAddresses, inputRefusal, revisionOf } from '../../../src/domain/synthesis/inputs.js';
import type { Ref, SynthesisReason } from '../../../src/domain/synthesis/resources.js';
import { at, type Changes, composition, inputs, NEWER, synthesis, synthesizer, T } from './fixtures.js';

const MUTED = { 'slipway/ignore-side-effects': 'true' };
const FORCED = { 'slipway/force-resynthesis': 'x' };
const FAILED = { canceled: at(30), attempts: 2 };

describe('classify', () => {
  const cases: [string, Changes & { synthesizer?: number }, SynthesisReason | undefined][] = [
    ['leaves a settled Composition alone', {}, undefined],
    ['renders a new one', { current: null }, 'InitialSynthesis'],
    ['renders a new one that ignores side effects', { current: null, annotations: MUTED }, 'InitialSynthesis'],
    ['skips a new one that is being deleted', { current: null, deleted: true }, undefined],
    ['waits for a missing input', { current: null, inputs: inputs().slice(1) }, undefined],
    [
      'waits for inputs of two revisions',
      { generation: 2, inputs: inputs({ revision: 3 }, { revision: 4 }) },
      undefined,
    ],
    [
      'does not wait for an input without a revision',
      { generation: 2, inputs: inputs({ revision: 3 }) },
      'CompositionModified',
    ],
    [
      'waits for an input made for an older Synthesizer',
      { generation: 2, inputs: inputs({ synthesizerGeneration: 1 }) },
      undefined,
    ],
    ['puts force before an edit', { generation: 2, annotations: FORCED }, 'ForcedResynthesis'],
    [
      'does not force twice',
      { generation: 2, annotations: FORCED, current: { forceResynthesis: 'x' } },
      'CompositionModified',
    ],
    ['does not force when the annotation is removed', { current: { forceResynthesis: 'x' } }, undefined],
    ['forces one that ignores side effects', { annotations: { ...FORCED, ...MUTED } }, 'ForcedResynthesis'],
    ['replaces a running synthesis after an edit', { generation: 2, inFlight: {} }, 'CompositionModified'],
    ['puts an input before deferred changes', { inputs: inputs(NEWER, NEWER), synthesizer: 3 }, 'InputModified'],
    [
      'puts a deferred input before the Synthesizer',
      { inputs: inputs({}, NEWER), synthesizer: 3 },
      'DeferredInputModified',
    ],
    ['follows the Synthesizer', { synthesizer: 3 }, 'SynthesizerModified'],
    [
      'does not follow from an unknown generation',
      { synthesizer: 3, current: { observedSynthesizerGeneration: 0 } },
      undefined,
    ],
    [
      'follows a Synthesizer that was made again',
      { synthesizer: 1, current: { synthesizer: { name: 'web', uid: 'old' } } },
      'SynthesizerModified',
    ],
    ['mutes inputs and the Synthesizer', { annotations: MUTED, inputs: inputs(NEWER), synthesizer: 3 }, undefined],
    [
      'does not mute an edit',
      { annotations: MUTED, inputs: inputs(NEWER), synthesizer: 3, generation: 2 },
      'CompositionModified',
    ],
    ['lets a running synthesis outlast a deferred input', { inFlight: {}, inputs: inputs({}, NEWER) }, undefined],
    ['lets a running synthesis outlast the Synthesizer', { inFlight: {}, synthesizer: 3 }, undefined],
    ['replaces a running synthesis for an input', { inFlight: {}, inputs: inputs(NEWER) }, 'InputModified'],
    ['ignores an older input', { inputs: inputs({ resourceVersion: '9' }) }, undefined],
    [
      'compares only revisions where both have one',
      { inputs: inputs({ ...NEWER, revision: 5 }), current: { inputRevisions: inputs({ revision: 5 }) } },
      undefined,
    ],
    [
      'takes an opaque resourceVersion that differs as newer',
      { inputs: inputs({ resourceVersion: '0a' }) },
      'InputModified',
    ],
    ['retries a canceled synthesis', { inFlight: FAILED }, 'Retry'],
    ['retries one that ignores side effects', { inFlight: FAILED, annotations: MUTED }, 'Retry'],
    ['retries a verification that was aborted', { current: { canceled: at(30) } }, 'Retry'],
    ['puts an edit before a retry', { inFlight: FAILED, generation: 2 }, 'CompositionModified'],
    ['does not retry one that is being deleted', { inFlight: FAILED, deleted: true }, undefined],
    ['does not retry without inputs', { inFlight: FAILED, inputs: [] }, undefined],
    [
      'does not retry out of lockstep',
      { inFlight: FAILED, inputs: inputs({ revision: 1 }, { revision: 2 }) },
      undefined,
    ],
  ];
  for (const [title, changes, expected] of cases) {
    it(title, () => assert.equal(classify(composition(changes), synthesizer(changes.synthesizer)), expected));
  }
});

describe('retryTime', () => {
  it('grows with the length of the try and the attempts', () =>
    assert.equal(retryTime(synthesis(FAILED)), T + 120_000));

  it('always pauses from 5 seconds to 10 minutes', () => {
    const tries = [fc.integer({ min: -100, max: 1e6 }), fc.integer({ min: 1, max: 1e6 })] as const;
    const property = fc.property(...tries, (seconds, attempts) => {
      const pause = retryTime(synthesis({ canceled: at(seconds), attempts })) - Date.parse(at(seconds));
      return pause >= 5000 && pause <= 600_000;
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('inputs', () => {
  const CONFIG_MAP = { version: 'v1', kind: 'ConfigMap' };
  const cases: [string, Ref['resource'], string | undefined, string | RegExp][] = [
    ["reads a binding in the Composition's namespace", CONFIG_MAP, undefined, 'team/bound'],
    ['accepts a binding that names that namespace', CONFIG_MAP, 'team', 'team/bound'],
    ['refuses a binding to another namespace', CONFIG_MAP, 'other', /namespace other/],
    [
      "refuses to let a binding pick from the ref's namespace",
      { ...CONFIG_MAP, namespace: 'platform' },
      undefined,
      /namespace platform/,
    ],
    ["reads a named ref in the Composition's namespace", { ...CONFIG_MAP, name: 'named' }, undefined, 'team/named'],
    [
      'lets no binding swap a shared input',
      { ...CONFIG_MAP, name: 'named', namespace: 'platform' },
      'other',
      'platform/named',
    ],
    ['refuses a bound Secret', { version: 'v1', kind: 'Secret' }, undefined, /Secret/],
    ['refuses a named Secret', { group: '', version: 'v1', kind: 'Secret', name: 'named' }, undefined, /Secret/],
  ];
  for (const [title, resource, namespace, expected] of cases) {
    it(title, () => {
      const [ref, bound] = [{ key: 'a', resource }, composition()];
      bound.spec.bindings = [{ key: 'a', resource: { name: 'bound', namespace } }];
      const read = inputAddresses(bound, synthesizer(2, { spec: { refs: [ref] } })).map(
        (one) => `${one.namespace}/${one.name}`,
      );
      assert.deepEqual(read, typeof expected === 'string' ? [expected] : []);
      assert.match(inputRefusal(bound, ref) ?? '', typeof expected === 'string' ? /^$/ : expected);
    });
  }

  it('takes a revision of 0, or one that is no integer, as unset', () => {
    const read = (text: string) => revisionOf('a', { name: 'a', annotations: { 'slipway/revision': text } }).revision;
    assert.deepEqual(['7', '0', 'v7', '1.5', ''].map(read), [7, undefined, undefined, undefined, undefined]);
  });
});
