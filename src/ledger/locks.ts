// The locks on apps, and the blocked images.
import type { Kysely } from 'kysely';
import { formatImage, repositoryOf, splitImage } from '../domain/common/image.js';
import type { Block } from '../domain/rollout/blocks.js';
import type { AuditEvent } from '../domain/rollout/events.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { Connection } from './connection.js';
import { changeWithEvent } from './events.js';
import { appKey, indexKey, type Tables, toAsciiJson } from './schema.js';
import type { LockLedger } from './types.js';

const blockKey = (image: string): string => indexKey(formatImage({ ...splitImage(image), name: repositoryOf(image) }));

export function lockLedger(connection: Connection): LockLedger {
  const change = (event: AuditEvent | undefined, write: (db: Kysely<Tables>) => Promise<boolean>): Promise<boolean> =>
    connection.use((db) => changeWithEvent(db, event, write));
  return {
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
  };
}
