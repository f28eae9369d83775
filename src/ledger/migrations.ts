import { type Kysely, sql } from 'kysely';
import type { Tables } from './schema.js';

/** Where the SQL of the two databases differs. */
export interface SqlDifferences {
  /** The type of text that sorts by its bytes. */
  keyType: string;
  /** Statements that open a transaction, and make every other migrating worker wait for its end. */
  beginExclusive: string[];
}

/** Entry N leads from format N to format N + 1. A released entry never changes: add one. */
const MIGRATIONS: ((differences: SqlDifferences) => string[])[] = [
  ({ keyType }) => [
    `create table slipway_rollouts (
      id ${keyType} primary key,
      app ${keyType} not null,
      kind ${keyType} not null,
      status ${keyType} not null,
      code ${keyType} not null,
      started_at bigint not null,
      steps integer not null,
      stopping integer not null,
      result text not null
    )`,
    'create index slipway_rollouts_by_time on slipway_rollouts (started_at, id)',
    'create index slipway_rollouts_by_app on slipway_rollouts (app, started_at, id)',
    'create index slipway_rollouts_by_status on slipway_rollouts (status, kind, started_at, id, code)',
    'create index slipway_rollouts_by_app_status on slipway_rollouts (app, status, kind, started_at, id, code)',
    `create table slipway_locks (app ${keyType} primary key, lock text not null)`,
  ],
];

async function formatOf(db: Kysely<Tables>): Promise<number> {
  const { version } = await db
    .selectFrom('slipway_format')
    .select(db.fn.max('version').as('version'))
    .executeTakeFirstOrThrow();
  return version ?? 0;
}

async function upgrade(db: Kysely<Tables>, differences: SqlDifferences): Promise<number> {
  async function run(...statements: string[]): Promise<void> {
    for (const statement of statements) await sql.raw(statement).execute(db);
  }
  await run(...differences.beginExclusive, 'create table if not exists slipway_format (version integer primary key)');
  // Read again: another worker may have done it while this one waited.
  const from = await formatOf(db);
  for (const [step, migration] of MIGRATIONS.slice(from).entries()) {
    await run(...migration(differences), `insert into slipway_format values (${from + step + 1})`);
  }
  await run('commit');
  return from;
}

/** Brings the ledger to the newest format in one transaction. After a failure, close `database` to roll it back. */
export async function migrate(
  database: Kysely<Tables>,
  differences: SqlDifferences,
): Promise<{ from: number; to: number }> {
  const to = MIGRATIONS.length;
  const from = await database.connection().execute(async (db) => {
    // `formatOf` fails on an empty database. If it fails for any other cause, so will `upgrade`.
    const found = await formatOf(db).catch(() => 0);
    return found < to ? upgrade(db, differences) : found;
  });
  if (from <= to) return { from, to };
  throw new Error(
    `a newer slipway has moved it to format ${from}, and this one reads up to format ${to}. ` +
      'Upgrade slipway, or restore a backup from before the upgrade',
  );
}
