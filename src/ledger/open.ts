import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import type { RolloutResult } from '../domain/rollout/result.js';
import { Connection, type LedgerOptions } from './connection.js';
import { eventLedger } from './events.js';
import { lastFailures } from './last-failures.js';
import { lockLedger } from './locks.js';
import { appsIn } from './newest.js';
import { releaseLedger } from './releases.js';
import { rolloutFactsReader } from './rollout-facts.js';
import { saveRollout } from './save.js';
import { indexKey } from './schema.js';
import { countRollouts, listRollouts } from './search.js';
import type { Ledger } from './types.js';

const resultOf = (row: { result: string }): RolloutResult => JSON.parse(row.result) as RolloutResult;

/** More than a rollout's row, so that a database with room for this has room for that. */
const PROBE_BYTES = 16_384;

/** Returns at once: the first call connects and migrates. */
export function openLedger(options: LedgerOptions): Ledger {
  const connection = new Connection(options);
  let failuresAtLastWriteProbe = 0;
  return {
    ...releaseLedger(connection),
    ...eventLedger(connection),
    ...lockLedger(connection),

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

    async markStopping(id, steps) {
      await connection.use((db) =>
        db
          .updateTable('slipway_rollouts')
          .set({ stopping: 1 })
          .where('id', '=', indexKey(id))
          .where('steps', '<=', steps)
          .execute(),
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
