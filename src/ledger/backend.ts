import type { Dialect } from 'kysely';
import { SECOND } from '../domain/common/duration.js';
import type { SqlDifferences } from './migrations.js';

/** How long connecting, or one statement, may take. */
export const STATEMENT_TIMEOUT = 4 * SECOND;

/** One kind of database, at one address. */
export interface Backend extends SqlDifferences {
  /** For messages; holds no credentials. */
  name: string;
  dialect(): Dialect;
  redact(message: string): string;
}
