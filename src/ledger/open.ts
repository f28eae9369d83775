import { randomBytes } from 'node:crypto';
import { type Kysely, sql } from 'kysely';
import { formatImage, repositoryOf, splitImage } from '../domain/common/image.js';
import type { Block } from '../domain/rollout/blocks.js';
import type { AuditEvent } from '../domain/rollout/events.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { Connection, type LedgerOptions } from './connection.js';
import { changeWithEvent, eventLedger } from './events.js';
import { lastFailures } from './last-failures.js';
import { appsIn } from './newest.js';
import { releaseLedger } from './releases.js';
import { rolloutFactsReader } from './rollout-facts.js';
import { saveRollout } from './save.js';
import { appKey, indexKey, type Tables, toAsciiJson } from './schema.js';
import { countRollouts, listRollouts } from './search.js';
import type { Ledger } from './types.js';

const resultOf = (row: { result: string }): RolloutResult => JSON.parse(row.result) as RolloutResult;
const blockKey = (image: string): string => indexKey(formatImage({ ...splitImage(image), name: repositoryOf(image) }));

/** More than a rollout's row, so that a database with room for this has room for that. */
const PROBE_BYTES = 16_384;

/** Returns at once: the first call connects and migrates. */
export function openLedger(options: LedgerOptions): Ledger {
  const connection = new Connection(options);
  let failuresAtLastWriteProbe = 0;
  const change = (event: AuditEvent | undefined, write: (db: Kysely<Tables>) => Promise<boolean>): Promise<boolean> =>
    connection.use((db) => changeWithEvent(db, event, write));
  return {
    ...releaseLedger(connection),
    ...eventLedger(connection),

    save: (result) => connection.use((db) => saveRollout(db, result)),

    async get(id) {
      const row = await connection.use((db) =>
        db.selectFrom('slipway_rollouts').select('result').where('id', '=', indexKey(id)).executeTakeFirst(),
      );
      return row && resultOf(row);
    },

    list: (filter, limit, offset = 0) => connection.run((database) => listRollouts(database, filter, limit, offset)),
    count: (filter, atMost) => connection.run((database) => countRollouts(database, filter, atMost)),
    apps: () => connection.run((database) => appsIn(database, 'slipway_rollouts')),
    lastFailures: (kinds) => connection.run((database) => lastFailures(database, kinds)),
    rolloutFacts: rolloutFactsReader(connection),

    async removeRollouts(ids) {
      await connection.run(({ db, backend }) =>
        db
          .deleteFrom('slipway_rollouts')
          .where(backend.isIn(sql.ref('id'), ids.map(indexKey)))
          .where('status', '<>', 'running')
          .execute(),
      );
    },

    async markStopping(id) {
      await connection.use((db) =>
        db.updateTable('slipway_rollouts').set({ stopping: 1 }).where('id', '=', indexKey(id)).execute(),
      );
    },

    async isWanted(id) {
      const row = await connection.use((db) =>
        db
          .selectFrom('slipway_rollouts')
          .select(['status', 'stopping'])
          .where('id', '=', indexKey(id))
          .executeTakeFirst(),
      );
      return row?.status === 'running' && row.stopping === 0;
    },

    async setLock(lock, event) {
      const row = { app: appKey(lock.app), lock: toAsciiJson(lock) };
      await change(event, async (db) => {
        await db
          .insertInto('slipway_locks')
          .values(row)
          .onConflict((conflict) => conflict.column('app').doUpdateSet({ lock: row.lock }))
          .execute();
        return true;
      });
    },

    removeLock: (app, event) =>
      change(event, async (db) => {
        const removal = db.deleteFrom('slipway_locks').where('app', '=', appKey(app));
        return (await removal.executeTakeFirstOrThrow()).numDeletedRows > 0;
      }),

    async locks() {
      const rows = await connection.use((db) => db.selectFrom('slipway_locks').select('lock').orderBy('app').execute());
      return rows.map(({ lock }) => JSON.parse(lock) as Lock);
    },

    async setBlock(block, event) {
      const row = { image: blockKey(block.image), block: toAsciiJson(block) };
      await change(event, async (db) => {
        await db
          .insertInto('slipway_blocks')
          .values(row)
          .onConflict((conflict) => conflict.column('image').doUpdateSet({ block: row.block }))
          .execute();
        return true;
      });
    },

    removeBlock: (image, event) =>
      change(event, async (db) => {
        const removal = db.deleteFrom('slipway_blocks').where('image', '=', blockKey(image));
        return (await removal.executeTakeFirstOrThrow()).numDeletedRows > 0;
      }),

    async blocks() {
      const rows = await connection.use((db) => db.selectFrom('slipway_blocks').select('block').execute());
      return rows
        .map(({ block }) => JSON.parse(block) as Block)
        .sort((one, other) => one.image.localeCompare(other.image));
    },

    async ping() {
      const { failures } = connection;
      await connection.use(async (db) => {
        await db.selectFrom('slipway_format').select('version').execute();
        if (failures === failuresAtLastWriteProbe) return;
        // Random, since PostgreSQL compresses.
        await db
          .insertInto('slipway_probe')
          .values({ filler: randomBytes(PROBE_BYTES).toString('base64') })
          .execute();
        await db.deleteFrom('slipway_probe').execute();
      });
      failuresAtLastWriteProbe = failures;
    },

    close: () => connection.close(),
  };
}
