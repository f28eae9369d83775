import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { sql, type SqliteDatabase, SqliteDialect, type SqliteStatement } from 'kysely';
import Database from 'libsql';
import { retry } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { type Backend, STATEMENT_TIMEOUT } from './backend.js';

/** Short, because the whole process stands still while SQLite waits for another one's write. */
const BUSY_TIMEOUT = SECOND;
const WAL_RETRY_PAUSE = 20;

/** Of two processes that switch a new file to WAL at once, SQLite refuses one without waiting. */
async function enableWal(database: Database.Database): Promise<void> {
  // In WAL mode `normal` syncs only at checkpoints: a killed process loses nothing, and no deploy waits for the disk.
  await retry(async () => database.exec('pragma journal_mode = wal; pragma synchronous = normal'), {
    shouldRetry: ({ error }) => (error as { code?: string }).code === 'SQLITE_BUSY',
    minTimeout: WAL_RETRY_PAUSE,
    factor: 1,
    maxRetryTime: STATEMENT_TIMEOUT,
  });
}

/** Prepares each statement once. libsql frees one only on garbage collection, which does not see its size. */
function withStatementCache(database: Database.Database): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  return {
    prepare(text) {
      const statement = statements.get(text) ?? database.prepare(text);
      statements.set(text, statement);
      return statement;
    },
    close() {
      statements.clear();
      // The file stays open until its statements are collected, and must not stay locked that long.
      if (database.inTransaction) database.exec('rollback');
      database.close();
    },
  };
}

export function sqliteBackend(directory: string): Backend {
  const path = join(directory, 'ledger.db');
  async function open(): Promise<SqliteDatabase> {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    const database = new Database(path, { timeout: BUSY_TIMEOUT });
    await enableWal(database);
    return withStatementCache(database);
  }
  return {
    name: path,
    keyType: 'text',
    beginExclusive: ['begin immediate'],
    dialect: () => new SqliteDialect({ database: open }),
    isIn: (column, values) => sql`${column} in (select value from json_each(${JSON.stringify(values)}))`,
    leadsWith: (column, value) => sql`${column} = ${value}`,
    rowsOf: (values, name) => sql`json_each(${JSON.stringify(values)}) as ${sql.id(name)}`,
    redact: (message) => message,
  };
}
