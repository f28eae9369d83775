import assert from 'node:assert/strict';
import { checkId } from '../../../src/domain/common/validation.js';
import { checkApproval, planRelease } from '../../../src/domain/release/admission.js';
import { approvalStateOf, countDecision } from '../../../src/domain/release/approval.js';
import { resultForTakenId } from '../../../src/domain/release/attach.js';
import { gateOf, needsWaking } from '../../../src/domain/release/gate.js';
import { stageRolloutId, stageVerdict } from '../../../src/domain/release/stage.js';
import { kindOf } from '../../../src/domain/rollout/request.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { previousGoodImages } from '../../../src/domain/rollout/rollback.js';
import { sampleResult, secondsIn, START } from '../../support/samples.js';
import { sampleRelease } from './samples.js';

const DIGEST = `sha256:${'a'.repeat(64)}`;
const NOTHING = { running: [], reached: [], locks: [], blocks: [], rollbacks: [] };

describe("a stage's gate", () => {
  const reached = (second) => ({ reached: [{ id: 'x', stage: 'staging', startedAt: secondsIn(second) }] });
  const other = (second, statuses) => ({ running: [sampleRelease('x', second, statuses)] });
  function renamed(second, status) {
    const stages = [{ name: 'qa', status, apps: ['argocd/shop-staging'] }];
    return { running: [sampleRelease('x', second, '', { stages })] };
  }
  const lock = (app) => ({ locks: [{ app, reason: 'why', by: 'ops' }] });
  const block = (image, second) => ({ blocks: [{ image, reason: 'why', by: 'ops', since: secondsIn(second) }] });
  const rollback = (fields) => {
    const restore = {
      kind: 'restore',
      status: 'deployed',
      commit: 'c',
      previousImages: ['shop:me'],
      images: ['shop:1'],
    };
    return { rollbacks: [sampleResult({ ...restore, app: 'argocd/shop-dev', startedAt: secondsIn(20), ...fields })] };
  };
  const hotfix = { breakGlass: 'outage' };
  const cases = {
    'is open with nothing in the way': [{}, 'open'],
    'is closed while an older release runs': [other(0, 'passed running'), 'closed'],
    'is open beside an older one that waits': [other(0, 'passed waiting'), 'open'],
    'is open after an older one': [reached(0), 'open'],
    'is open while a newer one is at an earlier stage': [other(20, 'running'), 'open'],
    'ends it for a newer one that waits': [other(20, 'passed waiting'), 'superseded'],
    'ends it for a newer one that lacks approval': [other(20, 'passed awaiting-approval'), 'superseded'],
    'ends it for a newer one that skipped': [other(20, 'passed skipped running'), 'superseded'],
    'ends it for a newer one that has been and gone': [reached(20), 'superseded'],
    'is closed while an older one runs under its former name': [renamed(0, 'running'), 'closed'],
    'ends it for a newer one that waits under its new name': [renamed(20, 'waiting'), 'superseded'],
    'is closed by a lock': [lock('*-staging'), 'closed'],
    "is open under another stage's lock": [lock('argocd/shop-prod'), 'open'],
    'is open to a hotfix under a lock': [lock(undefined), 'open', hotfix],
    'is closed to a hotfix while an older one runs': [other(0, 'passed running'), 'closed', hotfix],
    'withdraws a blocked version': [block('shop:me', 20), 'withdrawn'],
    'withdraws one whose digest is blocked': [
      block(`shop@${DIGEST}`, 20),
      'withdrawn',
      { imagesWithDigests: [`shop:me@${DIGEST}`] },
    ],
    'is open to a hotfix that knew of the block': [block('shop:me', 0), 'open', hotfix],
    'withdraws a hotfix that is blocked later': [block('shop:me', 20), 'withdrawn', hotfix],
    'withdraws it after a rollback': [rollback({}), 'withdrawn'],
    'withdraws it while the rollback is verified': [rollback({ status: 'running' }), 'withdrawn'],
    'withdraws it after a rollback of its pinned form': [
      rollback({ previousImages: [`shop:me@${DIGEST}`] }),
      'withdrawn',
    ],
    'withdraws it after a deploy of it rolled back': [
      rollback({ kind: 'deploy', status: 'failed', commit: undefined, images: ['shop:me'], rollback: { commit: 'c' } }),
      'withdrawn',
    ],
    'ignores a rollback from before it': [rollback({ startedAt: secondsIn(0) }), 'open'],
    'ignores a rollback of another version': [rollback({ previousImages: ['shop:3'], images: ['shop:me'] }), 'open'],
    "ignores a rollback of another service's app": [rollback({ app: 'argocd/blog-dev' }), 'open'],
    "ignores another release's going back": [rollback({ release: { goesBack: { from: ['shop:me'] } } }), 'open'],
  };
  for (const [name, [facts, expected, fields]] of Object.entries(cases)) {
    it(name, () => {
      const gate = gateOf(sampleRelease('me', 10, 'passed waiting', fields), 'staging', { ...NOTHING, ...facts });
      assert.equal(gate.outcome?.reason.code ?? gate.kind, expected);
    });
  }

  it('wakes a release only when it would do something else', () => {
    const locked = { ...NOTHING, ...lock(undefined) };
    const waiting = sampleRelease('me', 10, 'waiting');
    waiting.stages[0].waitingFor = gateOf(waiting, 'dev', locked).waitingFor;
    const unapproved = sampleRelease('me', 10, 'awaiting-approval');
    const blocked = { ...NOTHING, ...block('shop:me', 20) };
    const wakes = (release) => [locked, NOTHING, blocked].map((facts) => needsWaking(release, facts));
    assert.deepEqual(wakes(waiting), [false, true, true]);
    assert.deepEqual(wakes(unapproved), [false, false, true]);
    assert.deepEqual(wakes(sampleRelease('me', 10, 'running')), [false, false, false]);
  });
});

describe('a decision', () => {
  const release = sampleRelease('r', 0, 'passed passed awaiting-approval', { author: 'Alice', subject: 'ci' });
  const stage = { ...release.stages[2], approveBy: secondsIn(60), approvals: [{ by: 'bob' }] };
  const ballot = { stage, rule: { count: 2, timeout: 60_000 }, approvers: [{ author: 'bob', subject: 'id-7' }] };
  const cases = {
    'counts from another person': [{ author: 'carol' }, 'counts'],
    'is not that of the author': [{ author: ' alice' }, 'own-release'],
    "is not that of the author's credential": [{ author: 'carol', subject: 'ci' }, 'own-release'],
    'is not that of the author, signed in': [{ subject: 'alice' }, 'own-release'],
    'is that of the author if allowed': [
      { author: 'alice' },
      'counts',
      { rule: { ...ballot.rule, allowAuthor: true } },
    ],
    'does not count twice': [{ author: 'BOB' }, 'repeated'],
    'does not count under a second name': [{ author: 'carol', subject: 'id-7' }, 'repeated'],
    'does not count again through another issuer': [{ author: 'bob', subject: 'login/3' }, 'repeated'],
    'counts from another person with the same `sub` at another issuer': [
      { author: 'carol', subject: 'login/7' },
      'counts',
      { approvers: [{ author: 'bob', subject: 'ci/7' }] },
    ],
    'may be a rejection by the author': [{ action: 'reject', author: 'alice' }, 'counts'],
    'needs a name': [{ author: null }, 'invalid'],
    'needs a name of one line': [{ author: 'a\nb' }, 'invalid'],
    'needs an action': [{ action: 'merge', author: 'carol' }, 'invalid'],
    'is for the stage that waits': [{ author: 'carol', stage: 'staging' }, 'not-waiting'],
    'comes too late after the timeout': [
      { author: 'carol' },
      'not-waiting',
      { stage: { ...stage, approveBy: secondsIn(0) } },
    ],
    'comes too late after a rejection': [
      { author: 'carol' },
      'not-waiting',
      { stage: { ...stage, rejection: { by: 'x' } } },
    ],
  };
  for (const [name, [input, expected, change]] of Object.entries(cases)) {
    it(name, () => {
      const counting = countDecision(release, { ...ballot, ...change }, { action: 'approve', ...input }, START);
      assert.equal(counting.why ?? counting.kind, expected);
    });
  }

  it('names the credential first, and is verified only by one', () => {
    const decide = (actor) => countDecision(release, ballot, { action: 'approve', ...actor }, START).decision;
    assert.deepEqual(decide({ author: 'dan', subject: 'eve' }), { by: 'eve (dan)', verified: true, at: secondsIn(0) });
    assert.equal(decide({ author: 'dan' }).verified, false);
  });

  it('expires', () => assert.equal(approvalStateOf(ballot, START + 60_000).outcome.reason.code, 'approval-expired'));
});

describe("a stage's verdict", () => {
  const cases = {
    'ok ok': 'passed',
    'ok locked': 'run-again',
    'no-worker': 'run-again',
    'cancelled crash-loop': 'failed crash-loop back',
    'argo-unreachable timeout': 'failed timeout back',
    'locked cannot-write': 'refused cannot-write back',
    'ok blocked': 'cancelled withdrawn back',
    'ok check-inconclusive': 'aborted check-inconclusive',
    'ok pull-request-closed': 'cancelled pull-request-closed',
    'cancelled pull-request-closed': 'cancelled pull-request-closed',
    'cancelled cancelled': 'cancelled cancelled',
    'superseded locked': 'superseded superseded',
  };
  const rolloutsOf = (codes) =>
    codes.split(' ').map((code) => sampleResult(code === 'ok' ? { status: 'deployed' } : outcomeFor(code, 'why')));
  for (const [codes, expected] of Object.entries(cases)) {
    it(`of ${codes} is ${expected}`, () => {
      const { kind, outcome, needsRollback } = stageVerdict({ name: 'prod', rollback: true }, rolloutsOf(codes));
      assert.equal(
        outcome ? `${outcome.status} ${outcome.reason.code}${needsRollback ? ' back' : ''}` : kind,
        expected,
      );
    });
  }

  it('takes nothing back if the stage says so', () =>
    assert.equal(stageVerdict({ name: 'prod', rollback: false }, rolloutsOf('crash-loop')).needsRollback, false));

  it('has rollouts with valid ids', () => {
    for (const id of ['slipway', 'synthesis', 'x'.repeat(128)])
      assert.ok(checkId(stageRolloutId(id, 's'.repeat(40), '0123456789')));
  });

  it('leaves the version rolled back in an app whose shared file another one wrote', () => {
    const found = (id, image, fields) =>
      sampleResult({ id, status: 'deployed', images: [image], previousImages: [image], newImages: [image], ...fields });
    const history = [
      found('back', 'web:2', { kind: 'restore', release: { goesBack: { from: ['web:3'], to: ['web:2'] } } }),
      found('bad', 'web:3'),
      found('good', 'web:2', { commit: 'c', previousImages: ['web:1'] }),
    ];
    assert.deepEqual(previousGoodImages(['web:2'], history), ['web:1']);
  });
});

describe('admission', () => {
  const dev = { name: 'dev', apps: ['${service}-dev'] };
  const prod = { name: 'prod', apps: ['${service}-prod'], approval: { count: 1 } };
  const settings = {
    argoNamespaces: () => 'argocd',
    pipelines: [
      { name: 'guarded', services: ['shop'], stages: [dev, prod] },
      { name: 'free', services: ['s*'], stages: [{ name: 'live', apps: ['${service}'] }] },
    ],
  };

  const rollouts = {
    'refuses a deploy': [{}, 'refused'],
    'refuses a branch': [{ branch: 'b' }, 'refused'],
    'refuses a pull request': [{ pullRequest: 'wait' }, 'refused'],
    'refuses an argo-watcher task': [{ project: 'p' }, 'refused'],
    'warns a dry run': [{ dryRun: true }, 1],
    'warns of broken glass': [{ breakGlass: 'outage' }, 1],
    'passes a rollback': [{ restore: {} }, 0],
    'passes a watch': [{ write: false }, 0],
    'passes a verify': [{ revision: 'abcdef0' }, 0],
  };
  for (const [name, [request, expected]] of Object.entries(rollouts)) {
    it(`to a guarded app ${name}`, () => {
      const check = (app) => checkApproval(settings, app, kindOf(request), request);
      assert.deepEqual(check('argocd/shop-dev'), []);
      if (expected === 'refused') assert.throws(() => check('argocd/shop-prod'), { code: 'needs-approval' });
      else assert.equal(check('argocd/shop-prod').length, expected);
    });
  }

  const releases = {
    'plans a known service': [{ service: 'shop', skip: ['dev'] }, 'planned'],
    'refuses an unknown one': [{ service: 'blog' }, 'no-pipeline'],
    'refuses to skip an unknown stage': [{ service: 'shop', skip: ['qa'] }, 'invalid-request'],
    'refuses to skip every stage': [{ service: 'shop', skip: ['dev', 'prod'] }, 'invalid-request'],
    "refuses a service that is named after another's guarded app": [{ service: 'shop-prod' }, 'needs-approval'],
  };
  for (const [name, [request, expected]] of Object.entries(releases)) {
    it(name, () => {
      const answer = planRelease(settings, request);
      assert.equal(answer.outcome?.reason.code ?? answer.kind, expected);
    });
  }

  it("refuses a stage whose approval is weaker than that of the app's own stage", () => {
    function planWith(approval) {
      const [guarded, free] = settings.pipelines;
      const pipelines = [
        { ...guarded, stages: [{ ...prod, approval: { count: 2 } }] },
        { ...free, stages: [{ ...free.stages[0], approval }] },
      ];
      const answer = planRelease({ ...settings, pipelines }, { service: 'shop-prod' });
      return answer.outcome?.reason.code ?? answer.kind;
    }
    const rules = [{ count: 1 }, { count: 2, allowAuthor: true }, { count: 2 }];
    assert.deepEqual(rules.map(planWith), ['needs-approval', 'needs-approval', 'planned']);
  });

  it('answers an id in the ledger with its release, if that is the same', () => {
    const [asked, earlier] = [sampleRelease('r', 99), sampleRelease('r', 0, '', { status: 'released' })];
    const codeFor = (other) => resultForTakenId(asked, other, START).reason.code;
    assert.equal(resultForTakenId(asked, earlier, START), earlier);
    assert.equal(codeFor({ ...earlier, status: 'running' }), 'terminated');
    assert.equal(codeFor({ ...earlier, images: ['shop:9'] }), 'invalid-request');
    assert.equal(codeFor({ ...earlier, skip: ['staging'] }), 'invalid-request');
    assert.equal(codeFor({ ...earlier, dryRun: true }), 'invalid-request');
    assert.equal(codeFor(undefined), 'invalid-request');
  });
});
