import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { finished, outcomeFor } from '../../../src/domain/rollout/result.js';
import { run } from '../../support/index.js';
import { sampleResult, secondsIn, START } from '../../support/samples.js';
import { emptyDatabase, ENGINES, storedEvents } from './databases.js';

for (const engine of ENGINES) {
  describe(`ledger formats on ${engine}`, () => {
    it('reads and advances a ledger of format 1', async () => {
      const database = await emptyDatabase(engine);
      await database.script(readFileSync(new URL(`format-1.${engine}.sql`, import.meta.url), 'utf8'));
      const ledger = database.open();

      const listed = await ledger.list({}, 10);
      assert.deepEqual(
        listed.map(({ id, status }) => `${id} ${status}`),
        ['stopped running', 'unserved aborted', 'bad failed', 'good deployed'],
      );
      const [bad] = await ledger.list({ app: 'argocd/checkout', code: 'crash-loop' }, 10);
      assert.deepEqual([bad?.author, bad?.reason?.evidence?.[0]?.logs], ['Zoë 🚀', ['panic\0']]);
      assert.deepEqual(await ledger.locks(), [
        { reason: 'incident', by: 'ops', since: secondsIn(0) },
        { app: 'argocd/checkout', reason: 'stocktaking', by: 'ops', since: secondsIn(0), until: secondsIn(3600) },
      ]);
      assert.equal(await ledger.isWanted('stopped'), false);
      assert.equal(await ledger.save(finished(listed[0]!, outcomeFor('cancelled', '-'), START)), true);
      assert.equal(await ledger.save(sampleResult({ id: 'unserved', startedAt: secondsIn(99) })), true);
    });

    const fixture = (name) => readFileSync(new URL(`${name}.${engine}.sql`, import.meta.url), 'utf8');

    it('adds blocks and events to format 1, and leaves the number that release 0.1.0 checks', async () => {
      const database = await emptyDatabase(engine);
      await database.script(fixture('format-1'));
      const ledger = database.open();
      const block = { image: 'nginx:1', reason: 'why', by: 'ops', since: secondsIn(0) };
      await ledger.setBlock({ ...block, image: 'docker.io/library/nginx:1' });
      await ledger.setBlock(block);
      const event = { id: 'e', at: secondsIn(0), action: 'lock', by: 'Zoë' };
      await ledger.addEvents([event]);
      await ledger.addEvents([{ ...event, by: 'a retry' }]);
      assert.deepEqual([await ledger.blocks(), await storedEvents(ledger)], [[block], [event]]);
      assert.deepEqual(await database.kysely().selectFrom('slipway_format').selectAll().execute(), [{ version: 1 }]);
    });

    it('reads the first addition, also beside those of a later release', async () => {
      const database = await emptyDatabase(engine);
      await database.script(fixture('format-1') + fixture('format-1-additions-1'));
      await database.script('insert into slipway_additions values (999)');
      const ledger = database.open();
      const [{ by, undoes }] = await storedEvents(ledger);
      const [{ image, reason }] = await ledger.blocks();
      assert.deepEqual([by, undoes, reason], ['ci:shop (Zoë)', ['good'], 'INC-42']);
      await ledger.removeBlock(image);
      assert.deepEqual(await ledger.blocks(), []);
    });

    it('reads and advances the releases of the second addition, and gives it an outbox', async () => {
      const database = await emptyDatabase(engine);
      await database.script(['format-1', 'format-1-additions-1', 'format-1-additions-2'].map(fixture).join(''));
      const ledger = database.open();
      const [waiting, shipped] = await ledger.listReleases({ service: 'checkout' }, 10);
      assert.deepEqual([waiting.id, shipped.status, shipped.stages[1].approvals[0].by], ['waiting', 'released', 'Zoë']);
      const [{ stages }] = await ledger.board();
      assert.deepEqual(
        stages.map(({ name, passed, waiting }) => [name, passed.id, waiting.length]),
        [
          ['dev', 'waiting', 0],
          ['prod', 'shipped', 1],
        ],
      );
      const reached = await ledger.reachedStages('checkout');
      assert.deepEqual(reached.map(({ stage, id }) => `${stage} ${id}`).sort(), ['dev waiting', 'prod shipped']);
      assert.equal(await ledger.saveRelease({ ...waiting, version: waiting.version + 1 }), true);

      assert.deepEqual(await ledger.outbox(10), []);
      const event = { id: 'e', at: secondsIn(0), action: 'lock', by: 'ops' };
      await ledger.addEvents([event]);
      assert.deepEqual(await ledger.outbox(10), [event]);
      assert.deepEqual(await database.kysely().selectFrom('slipway_format').selectAll().execute(), [{ version: 1 }]);
    });

    it('reads the outbox of the third addition', async () => {
      const database = await emptyDatabase(engine);
      const additions = [1, 2, 3].map((number) => `format-1-additions-${number}`);
      await database.script(['format-1', ...additions].map(fixture).join(''));
      const ledger = database.open();
      const [{ id, action, app }] = await ledger.outbox(10);
      await ledger.removeFromOutbox(id);
      assert.deepEqual([action, app, await ledger.outbox(10)], ['lock', '*-prod', []]);
    });

    it('has an audit trail and deployments for what release 0.1.0 stored', async () => {
      const database = await emptyDatabase(engine);
      await database.script(fixture('format-1'));
      const ledger = database.open();
      assert.deepEqual(
        (await ledger.auditTrail({ since: 0 }, 10)).map(({ action, rollout, status, by }) => [
          action,
          rollout,
          status,
          by,
        ]),
        [
          ['deploy', 'stopped', 'running', 'an unnamed caller'],
          ['deploy', 'unserved', 'aborted', 'an unnamed caller'],
          ['deploy', 'bad', 'failed', 'Zoë 🚀'],
          ['deploy', 'good', 'deployed', 'an unnamed caller'],
        ],
      );
      const facts = await ledger.rolloutFacts(['argocd/checkout'], 0);
      assert.deepEqual(
        facts.filter(({ write }) => write).map(({ id }) => id),
        ['good'],
      );
    });

    it('refuses a ledger from a newer slipway, and writes nothing to it', async () => {
      const database = await emptyDatabase(engine);
      await database.open().ping();
      await database.script('insert into slipway_format values (999)');
      const ledger = database.open();
      await assert.rejects(ledger.save(sampleResult()), {
        code: 'ledger-unreachable',
        message: /a newer slipway has moved it to format 999.*Upgrade slipway/,
      });
      await database.script('delete from slipway_format where version = 999');
      assert.equal(await ledger.count({}), 0);
    });

    it('leaves nothing of a migration that fails half-way', async () => {
      const database = await emptyDatabase(engine);
      await database.script('create table slipway_locks (other text)');
      const ledger = database.open();
      await assert.rejects(ledger.ping(), /slipway_locks.* already exists/);
      await database.script('drop table slipway_locks');
      assert.equal(await ledger.save(sampleResult()), true);
    });

    it('migrates once when several processes start at the same moment', async () => {
      const { directory, url, open } = await emptyDatabase(engine);
      const script = new URL('starting-worker.ts', import.meta.url).pathname;
      const ids = ['one', 'two', 'three'];
      const env = { DIRECTORY: directory, DATABASE_URL: url, WORKERS: String(ids.length) };
      const runs = await Promise.all(ids.map((id) => run(process.execPath, ['--import=tsx', script, id], { env })));
      assert.deepEqual(
        runs.map(({ code, stderr }) => [code, stderr]),
        ids.map(() => [0, '']),
      );
      assert.equal(runs.filter(({ stdout }) => stdout.includes('migrated')).length, 1);
      assert.equal(await open().count({}), ids.length);
    });
  });
}
