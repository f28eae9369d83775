import { unescape } from 'node:querystring';
import { PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { SECOND } from '../domain/common/duration.js';
import { type Backend, STATEMENT_TIMEOUT } from './backend.js';

const MAX_CONNECTIONS = 10;
/** Any number, as long as every release uses the same. */
const MIGRATION_LOCK = 7_547_929;
/** A second `@` after the host means that a password was cut in two, and its halves would show up in errors as host and database. */
const DATABASE_URL = /^postgres(?:ql)?:\/\/(?:[^:/?#]*(?::([^/?#]*))?@)?[^@]*$/;
/** Statements, since PgBouncer refuses start-up parameters. The second frees the migration lock of a worker that froze. */
const SET_SESSION_TIMEOUTS = `set statement_timeout = ${STATEMENT_TIMEOUT}; set idle_in_transaction_session_timeout = ${4 * STATEMENT_TIMEOUT}`;

function openPool(url: string): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: 'slipway',
    max: MAX_CONNECTIONS,
    connectionTimeoutMillis: STATEMENT_TIMEOUT,
    query_timeout: STATEMENT_TIMEOUT + SECOND,
    idleTimeoutMillis: 60 * SECOND,
    keepAlive: true,
    allowExitOnIdle: true,
    onConnect: (client) => client.query(SET_SESSION_TIMEOUTS),
  });
  // A lost connection fails its query, if it has one, and leaves the pool. An `error` event without a listener would end the process.
  const ignore = (): void => {};
  return pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
}

export function postgresBackend(url: string): Backend {
  const match = DATABASE_URL.exec(url);
  if (!match) {
    throw new Error(
      'SLIPWAY_DATABASE_URL must look like postgres://user:password@host:5432/database, with any of "@/?#" in a value percent-encoded',
    );
  }
  const passwords = [match[1], /[?&]password=([^&]*)/.exec(url)?.[1]].flatMap((text) =>
    text ? [text, unescape(text)] : [],
  );
  return {
    name: 'PostgreSQL at SLIPWAY_DATABASE_URL',
    keyType: 'text collate "C"',
    beginExclusive: ['begin isolation level read committed', `select pg_advisory_xact_lock(${MIGRATION_LOCK})`],
    dialect: () => new PostgresDialect({ pool: openPool(url) }),
    isIn: (column, values) => sql`${column} = any(${values}::text[])`,
    leadsWith: (column, value) => sql`${column} = any(array[${value}])`,
    rowsOf: (values, name) => sql`unnest(${values}::text[]) as ${sql.id(name)} (value)`,
    redact: (message) => passwords.reduce((text, password) => text.replaceAll(password, '***'), message),
  };
}
