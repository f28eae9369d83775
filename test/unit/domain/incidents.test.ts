import assert from 'node:assert/strict';
import { cliArguments } from '../../../src/action/inputs.js';
import { sourceOf } from '../../../src/cli/source.js';
import { matchesAppPattern } from '../../../src/domain/common/app-id.js';
import { checkBlocks, covers } from '../../../src/domain/rollout/blocks.js';
import { cancelledOutcome } from '../../../src/domain/rollout/cancel.js';
import { eventsOf } from '../../../src/domain/rollout/events.js';
import { imagesNotYetRunning } from '../../../src/domain/rollout/new-images.js';
import { parseRequest } from '../../../src/domain/rollout/request.js';
import { previousGoodImages } from '../../../src/domain/rollout/rollback.js';
import { undoneByRollout, undoneInCluster } from '../../../src/domain/rollout/undone.js';
import { unifiedDiff } from '../../../src/manifests/diff.js';
import { sampleResult, secondsIn } from '../../support/samples.js';

const [A, B] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);
const blockOf = (image) => ({ image, reason: 'INC-42', by: 'ops', since: secondsIn(0) });
const deployed = (id, image, more = {}) =>
  sampleResult({ id, images: [image], status: 'deployed', commit: 'c', ...more });

describe('a block', () => {
  const cases = [
    ['nginx:1', 'docker.io/library/nginx:1', true],
    ['nginx:1', `nginx:1@${A}`, true],
    [`nginx:1@${A}`, 'nginx:1', true],
    [`nginx:1@${A}`, `nginx:other@${A}`, true],
    [`nginx:1@${A}`, `nginx:1@${B}`, false],
    [`nginx@${A}`, `nginx@${B}`, false],
    ['nginx:1', 'nginx:10', false],
    ['nginx:1', 'redis:1', false],
  ];
  for (const [blocked, image, expected] of cases)
    it(`of ${blocked.slice(0, 17)} ${expected ? 'covers' : 'passes'} ${image.slice(0, 26)}`, () =>
      assert.equal(covers(blockOf(blocked), image), expected));

  it('refuses, and only warns a dry run or one that breaks glass', () => {
    const check = (request) => checkBlocks(['web:2'], [blockOf('web:2')], request);
    assert.throws(() => check({}), { code: 'blocked', message: /INC-42/ });
    assert.match(check({ dryRun: true })[0], /would be refused/);
    assert.match(check({ breakGlass: 'needed' })[0], /Passed a block/);
  });

  it('makes a rollback go further back', () => {
    const history = [
      deployed('b', 'web:3', { previousImages: ['web:2'] }),
      deployed('a', 'web:2', { previousImages: ['web:1'] }),
    ];
    assert.deepEqual(previousGoodImages(['web:3'], history, undefined, [blockOf('web:2')]), ['web:1']);
  });
});

describe('a pattern of apps', () => {
  const cases = [
    ['*-prod', 'team-a/till-prod', true],
    ['*-prod', 'argocd/till-prod-eu', false],
    ['team-a/*', 'team-a/till', true],
    ['team-a/*', 'argocd/till', false],
    ['a*b*b', 'argocd/ab', false],
    ['a.*', 'argocd/ab', false],
    ['ab*ba', 'argocd/aba', false],
  ];
  for (const [pattern, app, expected] of cases)
    it(`${pattern} on ${app}`, () => assert.equal(matchesAppPattern(pattern, app), expected));
});

describe('what undid a rollout', () => {
  const mine = deployed('mine', 'web:2');
  const cases = {
    'a rollback': [[deployed('back', 'web:1', { kind: 'restore' }), deployed('next', 'web:3')], 'rolled-back back'],
    'a later version, even one that failed': [[deployed('next', 'web:3', { status: 'failed' })], 'replaced next'],
    'not another image': [[deployed('other', 'jobs:3')]],
    'not one that never wrote': [[deployed('next', 'web:3', { status: 'aborted', commit: undefined })]],
    'not one that was rolled back to it': [
      [deployed('next', 'web:3', { status: 'failed', rollback: { commit: 'c', images: ['web:2'] } })],
    ],
  };
  for (const [name, [later, expected]] of Object.entries(cases)) {
    it(`is ${name}`, () => {
      const undoneBy = undoneByRollout(mine, later);
      assert.equal(undoneBy && `${undoneBy.how} ${undoneBy.id}`, expected);
    });
  }

  it('may be a person, where the cluster shows only another tag', () => {
    assert.deepEqual(undoneInCluster(mine, ['web:1']), { how: 'replaced', images: ['web:1'] });
    for (const running of [[], ['web:1', 'web:2'], [`web@${A}`]])
      assert.equal(undoneInCluster(mine, running), undefined);
  });
});

describe('a watch', () => {
  it('sees only those images arrive that were not running', () =>
    assert.deepEqual(imagesNotYetRunning(['web:2', 'cache:7'], ['web:1', 'proxy.example.com/cache:7']), ['web:2']));

  it('cannot tell where no workload was seen, or a tag has become a digest', () => {
    assert.equal(imagesNotYetRunning(['web:2'], []), undefined);
    assert.equal(imagesNotYetRunning(['web:2'], [`web@sha256:${'a'.repeat(64)}`]), undefined);
  });
});

describe('a cancel', () => {
  it('says who cancelled, and whether the version still ships', () => {
    const message = (fields) => cancelledOutcome(sampleResult(fields)).reason.message;
    assert.match(message({ cancelledBy: 'ann', commit: 'c' }), /cancelled by ann\. .*still ships/);
    for (const fields of [{}, { commit: 'c', kind: 'branch' }, { commit: 'c', rollback: { commit: 'd' } }])
      assert.equal(message(fields), 'The rollout was cancelled.');
  });

  it('is recorded beside the deploy, and its rollback is by whoever cancelled', () => {
    const fields = {
      author: 'ci',
      breakGlass: 'why',
      cancelledBy: 'ann',
      cancelledAt: secondsIn(5),
      rollback: { commit: 'd' },
    };
    assert.deepEqual(
      eventsOf(sampleResult({ status: 'cancelled', ...fields })).map(({ action, by, undoes = [] }) =>
        [action, by, ...undoes].join(' '),
      ),
      ['deploy ci', 'break-glass ci', 'cancel ann', 'rollback ann r1'],
    );
  });
});

describe('a source', () => {
  const GITLAB = {
    CI_COMMIT_SHA: 'abc',
    CI_COMMIT_TIMESTAMP: '2026-03-02T09:00:00+01:00',
    CI_PIPELINE_URL: 'https://ci.example.com/7',
  };

  it('comes from the CI system, and a flag wins', () => {
    assert.deepEqual(Object.values(sourceOf({}, GITLAB)), Object.values(GITLAB));
    assert.deepEqual(sourceOf({ sourceCommit: 'def', sourceUrl: '' }, GITLAB), { commit: 'def' });
    assert.deepEqual(sourceOf({}, { GITHUB_SHA: 'abc', GITHUB_REPOSITORY: 'acme/web', GITHUB_RUN_ID: '7' }), {
      commit: 'abc',
      url: 'https://github.com/acme/web/actions/runs/7',
    });
    assert.equal(sourceOf({}, { CI_COMMIT_TIMESTAMP: 'soon' }), undefined);
  });

  it('is refused if it could be more than text', () => {
    for (const source of [
      { commit: 'a\nSlipway-App: x' },
      { time: '7' },
      { url: 'javascript:1' },
      { url: 'https://a:b@c/' },
    ])
      assert.throws(() => parseRequest({ app: 'web', images: ['web:2'], source }), { name: 'UsageError' });
  });
});

describe('a request to verify', () => {
  it('takes a commit id, and nothing that writes', () => {
    assert.deepEqual(parseRequest({ app: 'web', revision: 'ABCDEF0' }), { app: 'web', revision: 'abcdef0' });
    for (const fields of [{ revision: 'main' }, { images: ['web:2'] }, { sync: true }])
      assert.throws(() => parseRequest({ app: 'web', revision: 'abcdef0', ...fields }), { name: 'UsageError' });
  });

  it('comes from the action too', () =>
    assert.deepEqual(cliArguments({ app: 'web', revision: 'abcdef0' }), [
      'verify',
      '--json',
      '--revision=abcdef0',
      '--',
      'web',
    ]));
});

describe("an override file's diff", () => {
  const file = (tag) =>
    Buffer.from(
      `helm:\n  parameters:\n    - {name: password, value: secret}\n    - name: tag\n      value: ${tag}\n    - name: key\n      value: |\n        secret\n        secret\n`,
    );
  const diffFrom = (before) =>
    unifiedDiff([{ path: 'web/.argocd-source-web.yaml', before, after: file('v2') }], ['web:v2']);

  it('shows only the values that the write sets', () => {
    assert.match(diffFrom(undefined), /^\+ +value: v2$/m);
    assert.match(diffFrom(file('v1')), /^- +value: v1\n\+ +value: v2$/m);
    assert.doesNotMatch(diffFrom(undefined) + diffFrom(file('v1')), /secret/);
  });
});
