import { type Kysely, sql } from 'kysely';
import type { Tables } from './schema.js';

/** Where the SQL of the two databases differs. */
export interface SqlDifferences {
  /** The type of text that sorts by its bytes. */
  keyType: string;
  /** Statements that open a transaction, and make every other migrating worker wait for its end. */
  beginExclusive: string[];
}

type Migration = (differences: SqlDifferences) => string[];

/** Entry N leads from format N to format N + 1, which earlier releases refuse. A released entry never changes: add one. */
const MIGRATIONS: Migration[] = [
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

/**
 * Changes that earlier releases can ignore. They are counted apart from the format, so that those releases' workers keep
 * running during an upgrade. A released entry never changes: add one.
 */
const ADDITIONS: Migration[] = [
  ({ keyType }) => [
    `create table slipway_blocks (image ${keyType} primary key, block text not null)`,
    `create table slipway_events (
      id ${keyType} primary key,
      at bigint not null,
      action ${keyType} not null,
      app ${keyType} not null,
      event text not null
    )`,
    'create index slipway_events_by_time on slipway_events (at, id)',
    'create index slipway_events_by_app on slipway_events (app, at, id)',
  ],
  ({ keyType }) => [
    `create table slipway_releases (
      id ${keyType} primary key,
      service ${keyType} not null,
      status ${keyType} not null,
      code ${keyType} not null,
      started_at bigint not null,
      version integer not null,
      result text not null
    )`,
    'create index slipway_releases_by_time on slipway_releases (started_at, id)',
    'create index slipway_releases_by_service on slipway_releases (service, started_at, id)',
    'create index slipway_releases_by_status on slipway_releases (status, started_at, id)',
    'create index slipway_releases_by_service_status on slipway_releases (service, status, started_at, id)',
    `create table slipway_stages (
      service ${keyType} not null,
      stage ${keyType} not null,
      mark ${keyType} not null,
      release_id ${keyType} not null,
      started_at bigint not null,
      primary key (service, stage, mark)
    )`,
  ],
  ({ keyType }) => [
    `create table slipway_outbox (id ${keyType} primary key, at bigint not null, event text not null)`,
    'create table slipway_probe (filler text not null)',
  ],
];

type Counter = 'slipway_format' | 'slipway_additions';

interface Version {
  format: number;
  additions: number;
}

const NEWEST: Version = { format: MIGRATIONS.length, additions: ADDITIONS.length };

async function versionIn(db: Kysely<Tables>, counter: Counter): Promise<number> {
  const { version } = await db.selectFrom(counter).select(db.fn.max('version').as('version')).executeTakeFirstOrThrow();
  return version ?? 0;
}

async function upgrade(db: Kysely<Tables>, differences: SqlDifferences): Promise<Version> {
  async function run(...statements: string[]): Promise<void> {
    for (const statement of statements) await sql.raw(statement).execute(db);
  }
  async function apply(counter: Counter, migrations: Migration[]): Promise<number> {
    await run(`create table if not exists ${counter} (version integer primary key)`);
    // Read again: another worker may have done it while this one waited.
    const from = await versionIn(db, counter);
    for (const [step, migration] of migrations.slice(from).entries())
      await run(...migration(differences), `insert into ${counter} values (${from + step + 1})`);
    return from;
  }
  await run(...differences.beginExclusive);
  const format = await apply('slipway_format', MIGRATIONS);
  const additions = await apply('slipway_additions', ADDITIONS);
  await run('commit');
  return { format, additions };
}

const isBehind = ({ format, additions }: Version): boolean =>
  format < NEWEST.format || (format === NEWEST.format && additions < NEWEST.additions);

/**
 * Brings the ledger up to date in one transaction, and says from where if it changed anything.
 * After a failure, close `database` to roll it back.
 */
export async function migrate(
  database: Kysely<Tables>,
  differences: SqlDifferences,
): Promise<{ from: Version; to: Version } | undefined> {
  const from = await database.connection().execute(async (db) => {
    // Reading fails where the table is missing. If it fails for any other cause, so will `upgrade`.
    const format = await versionIn(db, 'slipway_format').catch(() => 0);
    const additions = await versionIn(db, 'slipway_additions').catch(() => 0);
    return isBehind({ format, additions }) ? upgrade(db, differences) : { format, additions };
  });
  if (from.format <= NEWEST.format) return isBehind(from) ? { from, to: NEWEST } : undefined;
  throw new Error(
    `a newer slipway has moved it to format ${from.format}, and this one reads up to format ${NEWEST.format}. ` +
      'Upgrade slipway, or restore a backup from before the upgrade',
  );
}
