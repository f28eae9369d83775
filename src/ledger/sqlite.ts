import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type SqliteDatabase, SqliteDialect, type SqliteStatement } from 'kysely';
import Database from 'libsql';
import { SECOND } from '../domain/common/duration.js';
import { type Backend, PATIENCE } from './backend.js';

/** Short, because the whole process stands still while SQLite waits for another one's write. */
const BUSY_TIMEOUT = SECOND;

/** Of two processes that switch a new file to WAL at once, SQLite refuses one without waiting. */
async function useWal(database: Database.Database): Promise<void> {
  for (const deadline = Date.now() + PATIENCE; ; await sleep(20)) {
    try {
      // In WAL mode `normal` syncs only at checkpoints: a killed process loses nothing, and no deploy waits for the disk.
      database.exec('pragma journal_mode = wal; pragma synchronous = normal');
      return;
    } catch (error) {
      if ((error as { code?: string }).code !== 'SQLITE_BUSY' || Date.now() > deadline) throw error;
    }
  }
}

/** Prepares each statement once. libsql frees one only on garbage collection, which does not see its size. */
function reusingStatements(database: Database.Database): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  return {
    prepare(sql) {
      const statement = statements.get(sql) ?? database.prepare(sql);
      statements.set(sql, statement);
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
    await useWal(database);
    return reusingStatements(database);
  }
  return {
    name: path,
    keyType: 'text',
    beginExclusive: ['begin immediate'],
    dialect: () => new SqliteDialect({ database: open }),
    redact: (message) => message,
  };
}
