import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { inspect } from 'node:util';
import Database from 'libsql';
import { concurrently, scratchDir, startPostgres, stoppable } from '../../support/index.js';
import { sampleResult } from '../../support/samples.js';
import { emptyDatabase, ledgerAt } from './databases.js';

const OUTAGE = { name: 'Outage', code: 'ledger-unreachable' };

/** A way to `url` whose connections can go silent for good. */
async function silenceable(url: string) {
  const target = new URL(url);
  const sockets: Socket[] = [];
  const state = { silent: false };
  const server = createServer((near) => {
    const far = connect(Number(target.port), target.hostname);
    sockets.push(...[near, far].map((socket) => socket.on('error', () => {})));
    if (!state.silent) near.pipe(far).pipe(near);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  stoppable(() => [server.close(), sockets.map((socket) => socket.destroy())]);
  return {
    url: Object.assign(new URL(url), { port: (server.address() as AddressInfo).port }).href,
    silence(silent: boolean) {
      state.silent = silent;
      if (silent) for (const socket of sockets) socket.unpipe();
    },
  };
}

describe('the ledger in an outage', () => {
  concurrently({
    async 'opens without PostgreSQL, and outlives its restarts'() {
      const server = await startPostgres();
      await server.stop();
      const ledger = ledgerAt(scratchDir(), async () => server.url);
      await assert.rejects(ledger.ping(), { ...OUTAGE, message: /PostgreSQL at SLIPWAY_DATABASE_URL.*ECONNREFUSED/ });
      await server.restart();
      assert.equal(await ledger.save(sampleResult()), true);
      await server.restart();
      assert.deepEqual(await ledger.get('r1'), sampleResult());
      await server.stop();
    },

    async 'gives up on a silent PostgreSQL, and does not use the silent connections again'() {
      const way = await silenceable((await emptyDatabase('postgres')).url!);
      const ledger = ledgerAt(scratchDir(), async () => way.url);
      await Promise.all([ledger.ping(), ledger.ping()]);
      way.silence(true);
      await Promise.all(Array.from({ length: 15 }, () => assert.rejects(ledger.locks(), OUTAGE)));
      way.silence(false);
      assert.equal(await ledger.save(sampleResult()), true);
    },

    async 'shows no password, and takes a corrected URL at the next call'() {
      const good = new URL((await emptyDatabase('postgres')).url!);
      const { host, pathname } = good;
      let url = '';
      const ledger = ledgerAt(scratchDir(), async () => url);
      const cases: [string, RegExp][] = [
        [`postgres://postgres:hunter2@${host}${pathname}`, /password authentication failed/],
        [`postgres://postgres@${host}${pathname}?password=hunter2`, /password authentication failed/],
        [`postgres://hunter2:hunter%32@${host}${pathname}`, /failed for user "\*\*\*"/],
        [`postgres://postgres:12/hunter2@${host}${pathname}`, /percent-encoded/],
        [`postgres://postgres:a@hunter2@${host}${pathname}`, /password authentication failed/],
        [`postgres://postgres:hunter2#x@${host}${pathname}`, /percent-encoded/],
        [`mysql://root:hunter2@${host}/db`, /must look like postgres:/],
        [`host=${host} password=hunter2`, /must look like postgres:/],
        ['', /must look like postgres:/],
      ];
      for (const [given, message] of cases) {
        url = given;
        await assert.rejects(ledger.ping(), (error: Error) => {
          assert.match(error.message, message);
          assert.doesNotMatch(inspect(error), /hunter2/);
          return true;
        });
      }
      url = good.href;
      await ledger.ping();
    },

    async 'reports a locked SQLite file, reads meanwhile, and commits again once it is free'() {
      const database = await emptyDatabase('sqlite');
      const ledger = database.open();
      await ledger.save(sampleResult());
      const rival = new Database(`${database.directory}/ledger.db`);
      assert.deepEqual(rival.prepare('pragma journal_mode').all(), [{ journal_mode: 'wal' }]);
      rival.exec('begin immediate');
      await assert.rejects(ledger.save(sampleResult({ id: 'r2' })), { ...OUTAGE, message: /ledger\.db.*locked/ });
      assert.equal(await ledger.count({}), 1);
      rival.exec('commit');
      await ledger.save(sampleResult({ id: 'r3' }));
      assert.equal(await database.open().count({}), 2);
    },

    async 'names a file that is no database, and a directory that cannot be made'() {
      const directory = scratchDir();
      writeFileSync(`${directory}/ledger.db`, 'not a database, but long enough to be taken for one');
      const ledger = ledgerAt(directory);
      await assert.rejects(ledger.ping(), { ...OUTAGE, message: /ledger\.db.*not a database/ });
      await assert.rejects(ledgerAt(`${directory}/ledger.db/below`).ping(), { ...OUTAGE, message: /ENOTDIR/ });
      rmSync(`${directory}/ledger.db`);
      await ledger.ping();
      await ledger.close();
      await assert.rejects(ledger.ping(), { ...OUTAGE, message: /closed/ });
    },
  });
});
