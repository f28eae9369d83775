import assert from 'node:assert/strict';
import { hasLeftVersion } from '../../../src/domain/rollout/undone.js';
import { sampleResult } from '../../support/samples.js';

describe("git has left a rollout's version", () => {
  const DIGEST = `sha256:${'a'.repeat(64)}`;
  const cases: [string, images: string, previous: string, inGit: string, boolean][] = [
    ['not while it has it', 'web:2', 'web:1', 'web:2 proxy:7', false],
    ['not if it has it pinned', 'web:2', 'web:1', `web:2@${DIGEST}`, false],
    ['not if one workload stayed on an older one', 'web:2', 'web:1', 'web:0 web:2', false],
    ['not for an image that was never written', 'web:2 sidecar:2', 'web:1', 'web:2 sidecar:1', false],
    ['not for an image that the rollout found as it was', 'web:2 proxy:7', 'web:1 proxy:7', 'web:2 proxy:8', false],
    ['after a rollback', 'web:2 proxy:7', 'web:1 proxy:7', 'web:1 proxy:7', true],
    ['after a later deploy', 'web:2', 'web:1', 'web:3', true],
    ['also of a rollout that only watched', 'web:2', '', 'web:1', true],
  ];
  for (const [name, images, previous, inGit, expected] of cases)
    it(name, () => {
      const rollout = sampleResult({ images: images.split(' '), previousImages: previous.split(' ').filter(Boolean) });
      assert.equal(hasLeftVersion(rollout, inGit.split(' ')), expected);
    });
});
