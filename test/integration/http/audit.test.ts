import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { createAnswerActivities } from '../../../src/activities/answer.js';
import { MAX_OFFSET } from '../../../src/domain/rollout/list-filter.js';
import { slipway } from '../../support/index.js';
import { MockActivityEnvironment } from '@temporalio/testing';
import { servers } from './served.js';

const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const deployed = { status: 'deployed' };
const SHOP_READER = {
  kind: 'jwt',
  grants: [{ allow: ['read'], apps: (app) => /^(argocd\/)?(shop|checkout)/.test(app) }],
};
const ADMIN = { kind: 'jwt', grants: [{ allow: ['read', 'lock'], apps: 'all' }] };
const idsOf = (rows) => rows.map(({ id }) => id);

describe('lists, the audit trail and the DORA figures', () => {
  const serve = servers();

  /** The bank's rollouts are the newest, and outnumber any page. */
  async function twoTeams() {
    const served = await serve();
    for (const [team, count, minutes] of [
      ['shop', 3, 100],
      ['bank', 6, 50],
    ]) {
      for (let index = 0; index < count; index++) {
        const fields = { app: `argocd/${team}-prod`, images: [`${team}:${index}`], commit: 'c' };
        await served.put({ id: `${team}${index}`, startedAt: ago(minutes - index), ...fields }, deployed);
      }
    }
    return served;
  }

  it('show only what the caller may read, with full pages and true counts', async () => {
    const served = await twoTeams();
    for (const team of ['shop', 'bank']) {
      await served.api.call(ADMIN, 'lock', { app: `${team}-*`, reason: team });
      await served.api.call(ADMIN, 'block', { image: `${team}:9`, reason: team });
    }
    await served.lock({ reason: 'all' });
    for (const [index, service] of ['checkout', 'checkout', 'shop', 'shop'].entries())
      await served.releases.put({ id: `release${index}`, service, startedAt: ago(10 - index) });
    const call = (name, input) => served.api.call(SHOP_READER, name, input);

    assert.deepEqual(idsOf(await call('list', { limit: 2 })), ['shop2', 'shop1']);
    assert.deepEqual(idsOf(await call('list', { before: 'shop1' })), ['shop0']);
    await assert.rejects(call('list', { before: 'bank1' }), /give an id of this list/);
    assert.deepEqual(
      [idsOf(await call('search', { limit: 1, offset: 1 })), await call('count', { atMost: 99 })],
      [['shop1'], 3],
    );
    assert.deepEqual(idsOf(await call('releases', { limit: 1 })), ['release1']);
    assert.deepEqual(idsOf(await call('releases', { before: 'release1', since: '1h' })), ['release0']);
    for (const [name, reasons] of [
      ['locks', ['all', 'shop']],
      ['blocks', ['shop']],
    ])
      assert.deepEqual((await call(name)).map(({ reason }) => reason).sort(), reasons);
    const trail = await call('audit', { limit: 4 });
    assert.deepEqual(trail.map(({ action, reason, rollout }) => `${action} ${reason ?? rollout}`).sort(), [
      'block shop',
      'deploy shop2',
      'lock all',
      'lock shop',
    ]);
    assert.deepEqual(await served.api.call(ADMIN, 'audit', { app: 'shop-prod', limit: 4 }), trail);
    const { apps, deployments } = await call('dora');
    assert.deepEqual(
      [apps, deployments, (await served.api.call(ADMIN, 'dora')).deployments],
      [['argocd/shop-prod'], 3, 9],
    );
  });

  it('take a period, and refuse what they do not know unless release 0.1.0 ignored it', async () => {
    const served = await twoTeams();
    const [since, until] = ['shop1', 'bank0'].map((id) => served.rollouts.get(id).startedAt);
    const get = (path) => served.get(`/api/v1/${path}`);
    assert.deepEqual(idsOf((await get(`rollouts?since=${since}&until=${until}`)).json), ['shop2', 'shop1']);
    assert.deepEqual(
      (await get(`audit?since=${since}&until=${until}`)).json.map(({ rollout }) => rollout),
      ['shop2', 'shop1'],
    );
    const CODES = {
      200: [
        'rollouts?x=1',
        'locks?x=1',
        'tasks?x=1',
        `tasks?offset=${MAX_OFFSET}`,
        'audit?since=99999d',
        'dora?since=99999d',
      ],
      400: [
        'audit?x=1',
        'dora?x=1',
        'releases?x=1',
        'blocks?x=1',
        'rollouts?since=x',
        'audit?before=x',
        'dora?since=2999-01-01',
        'tasks?offset=1000000000',
      ],
    };
    for (const [code, paths] of Object.entries(CODES))
      for (const path of paths) assert.equal((await get(path)).code, Number(code), path);
  });

  it('give the CLI every entry, in pages that fit through Temporal', async () => {
    const served = await serve();
    const images = () => Array.from({ length: 30 }, () => `web@sha256:${randomBytes(32).toString('hex')}`);
    const at = ago(1);
    const events = Array.from({ length: 1100 }, (_, id) => ({
      id: `e${id}`,
      at,
      action: 'approve',
      by: 'ann',
      reason: '=1+1',
      images: images(),
    }));
    await served.ledger.addEvents(events);
    const { answer } = createAnswerActivities(served.api);
    const page = await new MockActivityEnvironment().run(answer, { ask: 'audit', about: { limit: 1000 } });
    assert.ok(page.gzipped.length < 1_000_000);

    const env = { SLIPWAY_URL: served.url };
    const [json, csv, dora] = await Promise.all(
      [
        ['audit', '--json'],
        ['audit', '--csv'],
        ['dora', 'web', '--by', 'week'],
      ].map((args) => slipway(args, env)),
    );
    assert.deepEqual(idsOf(json.json).sort(), idsOf(events).sort());
    const [header, first, ...rest] = csv.stdout.trimEnd().split('\n');
    assert.deepEqual([header.slice(0, 14), first.split(',')[6], rest.length], ['at,action,by,s', "'=1+1", 1099]);
    assert.match(dora.stdout, /Deployments: +0 \(0 a day\)\nChange fail rate: +no sample\n.*WEEK/s);
  });
});
