import assert from 'node:assert/strict';
import { UNIDENTIFIED_CALLER } from '../../../src/auth/caller.js';
import { Progress } from '../../../src/cli/progress.js';
import { describeResult } from '../../../src/cli/report.js';
import { appsTable, rolloutsTable } from '../../../src/cli/tables.js';
import { rolloutLinks } from '../../../src/domain/rollout/links.js';
import { html } from '../../../src/http/page/html.js';
import { rolloutTable } from '../../../src/http/page/parts/rollout-table.js';
import { rolloutContent } from '../../../src/http/page/views/rollout.js';
import { slackMessage } from '../../../src/notify/slack.js';
import { sampleResult } from '../../support/samples.js';

const pullRequest = (number, fields = {}) => ({
  branch: `slipway/${number}`,
  base: 'main',
  number,
  url: `https://git.test/pulls/${number}`,
  state: 'open',
  ...fields,
});
const merged = pullRequest(12, { state: 'merged', approvedBy: ['ada'] });

function progressOf(...results): string {
  let text = '';
  const progress = new Progress({ write: (chunk) => (text += chunk) });
  for (const result of results) progress.show(result);
  return text.replace(/^\[.*?\] /gm, '');
}

const VIEWS = {
  progress: progressOf,
  report: describeResult,
  list: (result) => rolloutsTable([result]),
  board: (result) => rolloutTable([result], UNIDENTIFIED_CALLER).markup,
  page: (result) => html`${rolloutContent(result, { caller: UNIDENTIFIED_CALLER, links: {} })}`.markup,
  Slack: (result) => slackMessage(result, {}).body,
};

for (const [name, view] of Object.entries(VIEWS)) {
  describe(`a pull request, in the ${name}`, () => {
    const shown = (fields) => view(sampleResult(fields));

    it('is waiting for review, with its link', () =>
      assert.match(
        shown({ phase: 'awaiting-merge', pullRequest: pullRequest(12) }),
        /waiting for review.*https:\/\/git\.test\/pulls\/12/s,
      ));

    it("is the rollback's while that one is open", () => {
      const text = shown({ phase: 'rolling-back', pullRequest: merged, rollbackPullRequest: pullRequest(13) });
      assert.match(text, /rollback waiting for review/);
      assert.match(text, /https:\/\/git\.test\/pulls\/13/);
    });

    it('no longer waits once it is merged, or the rollout has ended', () => {
      assert.doesNotMatch(shown({ phase: 'verifying', pullRequest: merged }), /for review|Open a pull/);
      assert.doesNotMatch(
        shown({ status: 'aborted', phase: 'done', rollbackPullRequest: pullRequest(13) }),
        /for review/,
      );
    });

    it('has no link that is not http(s)', () => {
      for (const url of ['javascript:alert(1)', 'https://git.test/\u001b[2Jalert']) {
        const text = shown({ phase: 'awaiting-merge', pullRequest: pullRequest(12, { url }) });
        assert.match(text, /waiting for review/);
        assert.doesNotMatch(text, /alert/);
      }
    });

    if (name !== 'progress') {
      it('names its release and stage', () =>
        assert.match(shown({ release: { id: 'build-7', stage: 'prod', apps: [] } }), /build-7.*prod/s));
    }
  });
}

describe('the CLI', () => {
  it('prints the link of a pull request once, and then what it waits for', () => {
    const waiting = sampleResult({ phase: 'awaiting-merge', pullRequest: pullRequest(12) });
    assert.deepEqual(progressOf(waiting, waiting, { ...waiting, waitingFor: 'the lock' }).split('\n'), [
      'Pull request #12 is waiting for review: https://git.test/pulls/12',
      'waiting for review',
      'awaiting-merge: waiting for the lock',
      '',
    ]);
  });

  it("reports who approved, and the rollback's pull request", () => {
    const rollback = { status: 'deployed', pullRequest: pullRequest(13, { state: 'merged' }) };
    const report = describeResult(sampleResult({ status: 'failed', pullRequest: merged, rollback }));
    assert.match(
      report,
      /review +pull request #12 merged, approved by ada\n +https:.*12\n.*restored.*\n +pull request #13 merged/,
    );
  });

  it('says once, below the apps, that an Argo CD does not answer', () => {
    const row = (app) => ({
      app,
      images: [],
      workloads: [],
      sync: 'Unknown',
      health: 'Unknown',
      unavailable: 'eu is down.',
    });
    assert.match(appsTable([row('eu:a/one'), row('eu:a/two')]), /eu:a\/two.*\n\neu is down\.$/);
  });

  it('leaves the pull request of --branch to a person', () => {
    const result = sampleResult({
      kind: 'branch',
      phase: 'verifying',
      pullRequest: { branch: 'next', base: 'main', url: 'https://git.test/new' },
    });
    assert.equal(progressOf(result), 'Pushed next. Open a pull request into main: https://git.test/new\nverifying\n');
    assert.match(describeResult(result), /branch +next\n +https:\/\/git\.test\/new\n/);
    assert.match(rolloutsTable([result]), /TOOK +AUTHOR\n/);
  });
});

describe('the link to an app', () => {
  const bases = { argoUiUrl: 'https://argo.test', argoUiUrls: (argo) => ({ eu: 'https://eu.test' })[argo] };
  it('goes to its own Argo CD, or nowhere', () =>
    assert.deepEqual(
      ['argocd/web', 'eu:team/web', 'us:team/web', 'web'].map(
        (app) => rolloutLinks(sampleResult({ app }), bases)[0]?.url,
      ),
      [
        'https://argo.test/applications/argocd/web',
        'https://eu.test/applications/team/web',
        undefined,
        'https://argo.test/applications/web',
      ],
    ));
});
