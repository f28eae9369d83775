import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import { createPullRequestActivities } from '../../../src/activities/pull-request/index.js';
import { ForgeDenial, ForgeUnavailable } from '../../../src/forge/errors.js';
import '../../support/quiet-temporal.js';
import { recordingLog } from '../../support/samples.js';

const REF = { repoURL: 'https://git.example.com/web', branch: 'slipway/web', base: 'main', number: 1 };
const OPEN = { ...REF, url: 'URL', state: 'open', head: 'ours', mergeability: 'unknown', approvedBy: [] };
const MERGED = { ...OPEN, state: 'merged', mergedCommit: 'merge' };

describe('removePullRequest', () => {
  function remove(deletionError, log = recordingLog()) {
    const forge = { get: async () => MERGED, deleteBranch: () => Promise.reject(deletionError) };
    const { removePullRequest } = createPullRequestActivities({ forges: { for: () => forge }, log } as any);
    return new MockActivityEnvironment().run(removePullRequest, REF);
  }

  it('goes on to the verdict if the forge forbids deleting the branch', async () => {
    const log = recordingLog();
    assert.deepEqual(await remove(new ForgeDenial(422, 'Protected', 'Protected'), log), MERGED);
    assert.match(log.lines.join(), /refuses to delete.*slipway\/web/);
  });

  it('is tried again if the forge does not answer', () => assert.rejects(remove(new ForgeUnavailable('503')), /503/));
});
