import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { LastAnswers } from '../../../src/argo/last-answers.js';

describe('LastAnswers', () => {
  beforeEach(() => mock.timers.enable({ apis: ['setTimeout'] }));
  afterEach(() => mock.timers.reset());

  for (const [last, timeoutMs] of [
    ['old', 1000],
    [undefined, 3000],
  ] as const) {
    it(`waits once for a question that hangs, ${last ? 'with' : 'without'} an old answer, and asks anew after it`, async () => {
      const answers = new LastAnswers({ knownApplications: async () => ({ kind: 'current', apps: [] }) }, 3000);
      if (last) await answers.get('project', async () => last);
      let answerLate: (value: string) => void;
      const get = () => answers.get('project', () => new Promise((resolve) => (answerLate = resolve))).catch(() => {});

      const first = get();
      await new Promise(setImmediate);
      mock.timers.tick(timeoutMs);
      assert.deepEqual([await first, await get()], [last, last]);

      answerLate('late');
      await new Promise(setImmediate);
      assert.equal(await answers.get('project', async () => 'new'), 'new');
    });
  }
});
