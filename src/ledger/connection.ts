import { Kysely } from 'kysely';
import { within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { Secret } from '../domain/common/secret.js';
import { type Backend, STATEMENT_TIMEOUT } from './backend.js';
import { migrate } from './migrations.js';
import type { Database } from './newest.js';
import { postgresBackend } from './postgres.js';
import type { Tables } from './schema.js';
import { sqliteBackend } from './sqlite.js';

export interface LedgerOptions {
  /** Where the SQLite file goes. */
  directory: string;
  /** PostgreSQL, in its place. */
  databaseUrl?: Secret;
  log: Log;
}

interface Session {
  url?: string;
  backend: Backend;
  db: Kysely<Tables>;
  migrated: Promise<void>;
  activeCalls: number;
}

const CALL_TIMEOUT = 2 * STATEMENT_TIMEOUT;

/** Node reports a host whose every address refused as an error without a message. */
function causeOf(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, '');
}

/** Opens the database at the first call, and again after a failure or a change of the URL. */
export class Connection {
  /** How many calls have failed. */
  failures = 0;
  private current?: Session;
  private closed = false;

  constructor(private readonly options: LedgerOptions) {}

  /** `run`, for SQL that is the same in both databases. */
  use<T>(query: (db: Kysely<Tables>) => Promise<T>): Promise<T> {
    return this.run(({ db }) => query(db));
  }

  /** Runs `query` on a migrated database. Every failure becomes an `Outage`. */
  async run<T>(query: (database: Database) => Promise<T>): Promise<T> {
    let session: Session | undefined;
    try {
      session = this.sessionFor(await this.options.databaseUrl?.());
      session.activeCalls++;
      const { db, backend, migrated } = session;
      return await within(
        CALL_TIMEOUT,
        migrated.then(() => query({ db, backend })),
      );
    } catch (error) {
      this.failures++;
      // A connection that failed may be hung, or hold a statement that never ended.
      if (session === this.current) this.current = undefined;
      const cause = session?.backend.redact(causeOf(error)) ?? causeOf(error);
      const where = session ? ` (${session.backend.name})` : '';
      throw new Outage('ledger-unreachable', `Cannot use the ledger${where}: ${cause}.`);
    } finally {
      if (session) session.activeCalls--;
      void this.endIfUnused(session);
    }
  }

  /** Calls under way may finish. */
  async close(): Promise<void> {
    this.closed = true;
    await this.replace(undefined);
  }

  private sessionFor(url: string | undefined): Session {
    if (this.closed) throw new Error('it is closed');
    if (this.current && this.current.url === url) return this.current;
    const backend = url === undefined ? sqliteBackend(this.options.directory) : postgresBackend(url);
    const db = new Kysely<Tables>({ dialect: backend.dialect() });
    const migrated = migrate(db, backend).then((change) => {
      if (change) this.options.log.info({ ledger: backend.name, ...change }, 'migrated the ledger');
    });
    const session = { url, backend, db, migrated, activeCalls: 0 };
    void this.replace(session);
    return session;
  }

  private replace(session: Session | undefined): Promise<void> {
    const previous = this.current;
    this.current = session;
    return this.endIfUnused(previous);
  }

  private async endIfUnused(session: Session | undefined): Promise<void> {
    if (!session || session === this.current || session.activeCalls > 0) return;
    await within(SECOND, session.db.destroy()).catch((error: unknown) =>
      this.options.log.debug({ error: session.backend.redact(causeOf(error)) }, 'the ledger did not close cleanly'),
    );
  }
}
