import assert from 'node:assert/strict';
import { DAY } from '../../../src/domain/common/duration.js';
import { precedenceOf } from '../../../src/domain/rollout/claims.js';
import {
  mergeWarnings,
  nextMergeStep,
  pauseAfterRedo,
  pullRequestBranch,
} from '../../../src/domain/rollout/pull-request.js';
import {
  pullRequestBody,
  pullRequestTitle,
  verdictComment,
  verdictStatus,
} from '../../../src/domain/rollout/pull-request-text.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { isRefName } from '../../../src/git/remote.js';

const PROPOSAL = {
  base: 'main',
  head: 'ours',
  replacedHead: 'old',
  mode: 'merge',
  mergeTimeout: DAY,
  deadline: 100,
  redoAfter: 0,
};
const SEEN = { url: 'URL', state: 'open', base: 'main', head: 'ours', mergeability: 'unknown', approvedBy: [] };
const GUARDS = { isWanted: true, precedence: { kind: 'may-push' } };
const NEWER = { id: 'newer', images: ['web:3'] };
const LOCK = { reason: 'incident', by: 'ann', since: '2030-01-01T12:00:00.500Z' };
const BLOCK = { ...LOCK, image: 'web:2' };

describe('nextMergeStep', () => {
  const conflict = { mergeability: 'conflict' };
  const cases: [string, any, RegExp][] = [
    ['tries to merge', {}, /^merge$/],
    ['does not merge onto a base that it could not read', { base: 'unknown' }, /git and Argo CD to answer/],
    ['repeats what the forge lacks', { facts: { mergeRefusal: 'No approval' } }, /review of URL \(No approval\)/],
    ['leaves the merge to a person', { proposal: { mode: 'wait' } }, /review of URL/],
    ['says so once it is approved', { proposal: { mode: 'wait' }, seen: { approvedBy: ['ann'] } }, /a person to merge/],
    ['waits for a lock', { guards: { lock: LOCK } }, /lock.*incident/],
    ['waits for the ledger', { facts: { guards: undefined } }, /ledger/],
    ['does not merge after a cancel', { guards: { isWanted: false } }, /ledger/],
    ['waits for a newer git step', { guards: { precedence: { kind: 'wait', newer: NEWER } } }, /newer rollout newer/],
    ['waits for the forge', { facts: { seen: undefined, forgeProblem: '401' }, base: 'holds-images' }, /forge.*401/],
    ["keeps off a person's commit", { seen: { ...conflict, head: 'theirs' }, base: 'moved' }, /somebody else/],
    ['waits out a stale head', { seen: { ...conflict, head: 'old' }, base: 'moved' }, /new commit/],
    ['does not merge into another base', { seen: { base: 'next' } }, /to be main again/],
    [
      'does not merge an edit that is now refused',
      { facts: { base: { kind: 'unwritable', message: 'Shared' } } },
      /Shared/,
    ],
    ['redoes after a conflict', { seen: conflict, base: 'moved' }, /^redo$/],
    ['redoes during a lock', { seen: conflict, base: 'moved', guards: { lock: LOCK } }, /^redo$/],
    ['redoes an edit that is no longer enough', { base: 'outdated' }, /^redo$/],
    ['paces its redos', { base: 'outdated', proposal: { redoAfter: 50 } }, /its turn/],
    ['believes no conflict with a base that has not moved', { seen: conflict }, /^merge$/],
    ['is not needed once git has the images', { base: 'holds-images' }, /^in-git$/],
    ['ends when it is closed', { seen: { state: 'closed' } }, /^pull-request-closed$/],
    ['ends at its timeout, even without the forge', { facts: { now: 100, seen: undefined } }, /^merge-timeout$/],
    ['ends on a block', { guards: { block: BLOCK } }, /^blocked$/],
    ['ends when its release is withdrawn', { guards: { withdrawal: 'Withdrawn.' } }, /^superseded$/],
    ['yields by the ledger', { guards: { precedence: { kind: 'superseded', newer: NEWER } } }, /^superseded$/],
    ['yields by a trailer', { facts: { base: { kind: 'overtaken', by: NEWER } } }, /^superseded$/],
    ['has nothing left to roll back', { base: 'replaced' }, /^superseded$/],
    [
      'puts a merge before all else',
      { seen: { state: 'merged' }, guards: { block: BLOCK }, facts: { now: 200 } },
      /^merged$/,
    ],
  ];
  for (const [name, { proposal, seen, guards, base = 'unmoved', facts }, expected] of cases) {
    it(name, () => {
      const step: any = nextMergeStep(
        { ...PROPOSAL, ...proposal },
        { seen: { ...SEEN, ...seen }, guards: { ...GUARDS, ...guards }, base: { kind: base }, now: 0, ...facts },
      );
      assert.match(step.waitingFor ?? step.outcome?.reason.code ?? step.kind, expected);
    });
  }

  it('allows under a hundred redos in three days', () => {
    let redos = 0;
    for (let time = 0; time < 3 * DAY;) time += pauseAfterRedo(++redos);
    assert.ok(redos < 100, `${redos}`);
  });
});

describe('mergeWarnings', () => {
  const cases: [string, object, object, number][] = [
    ['none for a plain merge', {}, {}, 0],
    ['a lock of the same second', {}, { lock: LOCK }, 1],
    ['no lock that came later', { mergedAt: '2030-01-01T11:59:59Z' }, { lock: LOCK }, 0],
    ['a block', {}, { block: BLOCK }, 1],
    ["a person's commit", { head: 'theirs' }, {}, 1],
  ];
  for (const [name, seen, guards, count] of cases) {
    const merged: any = { ...SEEN, mergedAt: '2030-01-01T12:00:00Z', ...seen };
    it(name, () => assert.equal(mergeWarnings(PROPOSAL, merged, guards).length, count));
  }
});

describe('a newer rollout that waits for review', () => {
  const mine = { id: 'older', app: 'web', startedAt: '1', images: ['web:2'] };
  const newer = { ...NEWER, app: 'web', startedAt: '2', kind: 'deploy', status: 'running', phase: 'awaiting-merge' };
  const cases: [string, boolean, any, object, string][] = [
    ['ends an older pull request', true, 'change', {}, 'superseded'],
    ['lets an older push through', false, 'change', {}, 'may-push'],
    ['lets an older rollback through', true, 'rollback', {}, 'may-push'],
    ['stops that rollback once it is merged', true, 'rollback', { commit: 'abc' }, 'superseded'],
    ['counts for nothing once it is closed', true, 'change', { status: 'cancelled', phase: 'done' }, 'may-push'],
  ];
  for (const [name, byPullRequest, step, change, expected] of cases)
    it(name, () =>
      assert.equal(precedenceOf({ ...mine, byPullRequest }, step, [{ ...newer, ...change } as any]).kind, expected),
    );
});

describe('pullRequestBranch', () => {
  it('is a valid ref of its own for any id, run and step', () => {
    const names = ['job-1', 'a..b.lock', '@{x} ~^:?*[\\', '/', 'é'.repeat(200)].flatMap((id, index) =>
      [`run-a${index}`, `run-b${index}`].flatMap((run) =>
        (['change', 'rollback'] as const).map((step) =>
          pullRequestBranch({ id, app: 'eu:argocd/web.lock' }, run, step),
        ),
      ),
    );
    assert.deepEqual([names.filter(isRefName).length, new Set(names).size], [20, 20]);
  });
});

describe('the text on a forge', () => {
  const summary = {
    id: 'job',
    app: 'argocd/web',
    images: ['web:2@sha256:ab'],
    previousImages: ['web:1'],
    isRollback: false,
  };
  const outsideCode = (markdown) => markdown.replace(/(`+).*?(?<!`)\1(?!`)/g, '');

  it('has the images, the source and the links', () => {
    const source = { commit: 'abc1234', url: 'https://ci.example.com/1' };
    const body = pullRequestBody({ ...summary, source }, true, [{ label: 'Temporal', url: 'https://t.example.com' }]);
    for (const part of [
      '`web:2@sha256:ab`, in place of `1`',
      '`abc1234`',
      `(${source.url})`,
      '[Temporal](https://t.example.com)',
    ])
      assert.ok(body.includes(part), body);
    assert.equal(pullRequestTitle(summary), 'Deploy 2 to argocd/web');
  });

  for (const text of [
    'EVIL @all',
    '`EVIL` ``x`` [a](b)',
    'x\n/merge EVIL',
    'EVIL closes #1',
    '` <img EVIL>',
    'fixes https://x/-/issues/1 EVIL',
  ]) {
    it(`keeps ${JSON.stringify(text)} as text`, () => {
      const fields = { id: text, author: text, subject: text, breakGlass: text, source: { commit: text } };
      const ending = { id: text, app: 'web', outcome: outcomeFor('degraded', text), sawMerge: true };
      for (const markdown of [
        pullRequestBody({ ...summary, ...fields }, false, []),
        verdictComment(ending, true, []),
      ]) {
        assert.match(markdown, /EVIL/);
        assert.doesNotMatch(outsideCode(markdown), /EVIL/);
        assert.doesNotMatch(markdown, /@all|#1|issues\/1|^\//m);
      }
    });
  }

  it('lets no URL end its link', () => {
    const body = pullRequestBody({ ...summary, source: { url: 'https://ci/)[x](y' } }, true, []);
    assert.ok(body.includes('(https://ci/%29%5Bx%5D%28y)'), body);
  });

  it('is a success only for a merge that was verified', () => {
    const stateOf = (outcome, sawMerge = true) => verdictStatus({ id: 'a', app: 'web', outcome, sawMerge }).state;
    const deployed = { status: 'deployed' };
    assert.deepEqual(
      [
        stateOf(deployed),
        stateOf(outcomeFor('crash-loop', '')),
        stateOf(outcomeFor('cancelled', '')),
        stateOf(deployed, false),
      ],
      ['success', 'failure', 'error', 'error'],
    );
  });
});
