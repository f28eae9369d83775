import assert from 'node:assert/strict';
import { explainDecline } from '../../../src/git/decline.js';

describe('a declined push', () => {
  const hook = 'pre-receive hook declined';
  const rules = 'push declined due to repository rule violations';
  const annotation = /^branch The branch is protected: .*slipway\/pull-request/;
  const cases: [string, string, RegExp][] = [
    ['GH006: Protected branch update failed for refs/heads/main.', 'protected branch hook declined', annotation],
    ['GH013: Repository rule violations found - Changes must be made through a pull request.', rules, annotation],
    ['GH013: Repository rule violations found - Cannot update this protected ref.', rules, annotation],
    ['GitLab: You are not allowed to push code to protected branches on this project.', hook, annotation],
    ['error: Not allowed to push to protected branch main', hook, annotation],
    ['Commits must have verified signatures. Changes must be made through a pull request.', rules, annotation],
    ['branch main is protected from unverified commit 1234', hook, /^branch .*signingKey/],
    ['GH006: Protected branch update failed - Commits must have verified signatures.', hook, /^branch .*signingKey/],
    [
      'GH013: Repository rule violations found - Push cannot contain secrets',
      rules,
      /^unknown If .*slipway\/pull-request/,
    ],
    ['fatal error in commit_refs', 'failure', /^transient $/],
    ['', 'failed to update ref', /^transient $/],
  ];
  for (const [words, reason, expected] of cases) {
    it(`${words} (${reason})`, () => {
      const { cause, advice = '' } = explainDecline(reason, `${words} (${reason})`);
      assert.match(`${cause} ${advice}`, expected);
    });
  }
});
