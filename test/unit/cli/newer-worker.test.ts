import assert from 'node:assert/strict';
import { Progress } from '../../../src/cli/progress.js';
import { stillShipsWarning } from '../../../src/domain/rollout/cancel.js';
import { canBeUndone } from '../../../src/domain/rollout/undone.js';
import { sampleResult } from '../../support/samples.js';

describe('a client with a rollout of a kind that only a newer worker knows', () => {
  const pullRequest = { branch: 'slipway/web', base: 'main' };
  const result = sampleResult({ kind: 'future' as any, commit: 'c', phase: 'verifying', pullRequest });

  it('shows its progress', () => {
    let text = '';
    new Progress({ write: (chunk) => Boolean((text += chunk)) }).show(result);
    assert.match(text, /^\[.*\] verifying\n$/);
  });

  it('claims nothing of what it wrote', () => {
    assert.equal(stillShipsWarning(result), undefined);
    assert.equal(canBeUndone({ ...result, status: 'deployed' }), false);
  });
});
