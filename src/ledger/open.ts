import { formatImage, repositoryOf, splitImage } from '../domain/common/image.js';
import type { Block } from '../domain/rollout/blocks.js';
import type { AuditEvent } from '../domain/rollout/events.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { Connection, type LedgerOptions } from './connection.js';
import { releaseLedger } from './releases.js';
import { saveRollout } from './save.js';
import { indexKey, toAsciiJson } from './schema.js';
import { countQuery, pageQuery } from './search.js';
import type { Ledger } from './types.js';

const resultOf = (row: { result: string }): RolloutResult => JSON.parse(row.result) as RolloutResult;
const blockKey = (image: string): string => indexKey(formatImage({ ...splitImage(image), name: repositoryOf(image) }));
const appKey = (app: string | undefined): string => (app === undefined ? '*' : indexKey(app));

/** Returns at once: the first call connects and migrates. */
export function openLedger(options: LedgerOptions): Ledger {
  const connection = new Connection(options);
  return {
    ...releaseLedger(connection),

    save: (result) => connection.use((db) => saveRollout(db, result)),

    async get(id) {
      const row = await connection.use((db) =>
        db.selectFrom('slipway_rollouts').select('result').where('id', '=', indexKey(id)).executeTakeFirst(),
      );
      return row && resultOf(row);
    },

    async list(filter, limit, offset = 0) {
      const rows = await connection.use(async (db) => pageQuery(db, filter, limit, offset)?.execute());
      return rows?.map(resultOf) ?? [];
    },

    async count(filter, atMost) {
      const row = await connection.use(async (db) => countQuery(db, filter, atMost)?.executeTakeFirst());
      return Number(row?.total ?? 0);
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

    async setLock(lock) {
      const row = { app: appKey(lock.app), lock: toAsciiJson(lock) };
      await connection.use((db) =>
        db
          .insertInto('slipway_locks')
          .values(row)
          .onConflict((conflict) => conflict.column('app').doUpdateSet({ lock: row.lock }))
          .execute(),
      );
    },

    async removeLock(app) {
      const { numDeletedRows } = await connection.use((db) =>
        db.deleteFrom('slipway_locks').where('app', '=', appKey(app)).executeTakeFirstOrThrow(),
      );
      return numDeletedRows > 0;
    },

    async locks() {
      const rows = await connection.use((db) => db.selectFrom('slipway_locks').select('lock').orderBy('app').execute());
      return rows.map(({ lock }) => JSON.parse(lock) as Lock);
    },

    async setBlock(block) {
      const row = { image: blockKey(block.image), block: toAsciiJson(block) };
      await connection.use((db) =>
        db
          .insertInto('slipway_blocks')
          .values(row)
          .onConflict((conflict) => conflict.column('image').doUpdateSet({ block: row.block }))
          .execute(),
      );
    },

    async removeBlock(image) {
      await connection.use((db) => db.deleteFrom('slipway_blocks').where('image', '=', blockKey(image)).execute());
    },

    async blocks() {
      const rows = await connection.use((db) => db.selectFrom('slipway_blocks').select('block').execute());
      return rows
        .map(({ block }) => JSON.parse(block) as Block)
        .sort((one, other) => one.image.localeCompare(other.image));
    },

    async addEvents(events) {
      if (events.length === 0) return;
      const rows = events.map((event) => ({
        id: indexKey(event.id),
        at: Date.parse(event.at),
        action: event.action,
        app: appKey(event.app),
        event: toAsciiJson(event),
      }));
      await connection.use((db) =>
        db
          .insertInto('slipway_events')
          .values(rows)
          .onConflict((conflict) => conflict.column('id').doNothing())
          .execute(),
      );
    },

    async events({ app }, limit) {
      const rows = await connection.use((db) => {
        const newest = db.selectFrom('slipway_events').select('event').orderBy('at', 'desc').orderBy('id', 'desc');
        return (app === undefined ? newest : newest.where('app', '=', appKey(app))).limit(limit).execute();
      });
      return rows.map(({ event }) => JSON.parse(event) as AuditEvent);
    },

    async ping() {
      await connection.use((db) => db.selectFrom('slipway_format').select('version').execute());
    },

    close: () => connection.close(),
  };
}
