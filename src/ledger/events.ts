// Events, and the outbox of those that are still to be announced.
import type { Kysely } from 'kysely';
import { type AnnouncedEvent, announcementsOf, type AuditEvent } from '../domain/rollout/events.js';
import { readTrail } from './audit-trail.js';
import type { Connection } from './connection.js';
import { appsIn } from './newest.js';
import { appKey, indexKey, type Tables, toAsciiJson } from './schema.js';
import type { EventLedger } from './types.js';

/** Call it in a transaction if any event is to be announced. One that is stored already is not announced again. */
async function insertEvents(db: Kysely<Tables>, events: AuditEvent[]): Promise<void> {
  const rowOf = (event: AuditEvent): Tables['slipway_outbox'] => ({
    id: indexKey(event.id),
    at: Date.parse(event.at),
    event: toAsciiJson(event),
  });
  const inserted = await db
    .insertInto('slipway_events')
    .values(events.map((event) => ({ ...rowOf(event), action: event.action, app: appKey(event.app) })))
    .onConflict((conflict) => conflict.column('id').doNothing())
    .returning('id')
    .execute();
  const announcements = announcementsOf(events)
    .map(rowOf)
    .filter(({ id }) => inserted.some((row) => row.id === id));
  if (announcements.length === 0) return;
  await db
    .insertInto('slipway_outbox')
    .values(announcements)
    .onConflict((conflict) => conflict.column('id').doNothing())
    .execute();
}

/** Makes `change` and stores `event`, or neither. `change` says whether it found anything to do. */
export function changeWithEvent(
  db: Kysely<Tables>,
  event: AuditEvent | undefined,
  change: (db: Kysely<Tables>) => Promise<boolean>,
): Promise<boolean> {
  if (!event) return change(db);
  return db.transaction().execute(async (transaction) => {
    const hasChanged = await change(transaction);
    if (hasChanged) await insertEvents(transaction, [event]);
    return hasChanged;
  });
}

export function eventLedger(connection: Connection): EventLedger {
  return {
    async addEvents(events) {
      if (events.length === 0) return;
      const insert = (db: Kysely<Tables>): Promise<void> => insertEvents(db, events);
      await connection.use((db) =>
        announcementsOf(events).length > 0 ? db.transaction().execute(insert) : insert(db),
      );
    },

    auditTrail: (filter, limit) => connection.run((database) => readTrail(database, filter, limit)),

    appsOfEvents: () => connection.run((database) => appsIn(database, 'slipway_events')),

    async removeEvents(time, limit) {
      const { numDeletedRows } = await connection.use((db) => {
        const oldest = db.selectFrom('slipway_events').select('id').where('at', '<', time).orderBy('at').limit(limit);
        return db.deleteFrom('slipway_events').where('id', 'in', oldest).executeTakeFirstOrThrow();
      });
      return Number(numDeletedRows);
    },

    async outbox(limit) {
      const rows = await connection.use((db) =>
        db.selectFrom('slipway_outbox').select('event').orderBy('at').orderBy('id').limit(limit).execute(),
      );
      return rows.map(({ event }) => JSON.parse(event) as AnnouncedEvent);
    },

    async removeFromOutbox(id) {
      await connection.use((db) => db.deleteFrom('slipway_outbox').where('id', '=', indexKey(id)).execute());
    },
  };
}
