import { join } from 'node:path';
import { Kysely } from 'kysely';
import Database from 'libsql';
import pg from 'pg';
import { openLedger } from '../../../src/ledger/open.js';
import { postgresBackend } from '../../../src/ledger/postgres.js';
import type { Tables } from '../../../src/ledger/schema.js';
import { sqliteBackend } from '../../../src/ledger/sqlite.js';
import type { Ledger } from '../../../src/ledger/types.js';
import { type Postgres, scratchDir, startPostgres, stoppable } from '../../support/index.js';
import { recordingLog } from '../../support/samples.js';

export const ENGINES = ['sqlite', 'postgres'] as const;
export type Engine = (typeof ENGINES)[number];

let server: Promise<Postgres> | undefined;
export const sharedPostgres = (): Promise<Postgres> => (server ??= startPostgres());

export interface EmptyDatabase {
  directory: string;
  url?: string;
  /** As another worker would. */
  open(): Ledger;
  /** Behind the ledger's back. */
  script(sql: string): Promise<void>;
  kysely(): Kysely<Tables>;
}

export function ledgerAt(directory: string, databaseUrl?: () => Promise<string>): Ledger {
  const ledger = openLedger({ directory, databaseUrl, log: recordingLog() });
  stoppable(() => ledger.close());
  return ledger;
}

export async function emptyDatabase(engine: Engine): Promise<EmptyDatabase> {
  const directory = scratchDir('ledger');
  const url = engine === 'postgres' ? await (await sharedPostgres()).createDatabase() : undefined;
  return {
    directory,
    url,
    open: () => ledgerAt(directory, url ? async () => url : undefined),
    async script(sql) {
      if (!url) return void new Database(join(directory, 'ledger.db')).exec(sql);
      const client = new pg.Client(url);
      await client.connect();
      await client.query(sql).finally(() => client.end());
    },
    kysely() {
      const db = new Kysely<Tables>({ dialect: (url ? postgresBackend(url) : sqliteBackend(directory)).dialect() });
      stoppable(() => db.destroy());
      return db;
    },
  };
}

/** Newest first, without the entries that the trail derives from rollouts, whose keys start with `~`. */
export async function storedEvents(ledger: Ledger) {
  const entries = await ledger.auditTrail({ since: 0 }, 1000);
  return entries.flatMap(({ cursor, ...event }) => (cursor.includes('_~') ? [] : event));
}
