import type { Dialect, RawBuilder } from 'kysely';
import { SECOND } from '../domain/common/duration.js';
import type { SqlDifferences } from './migrations.js';

/** How long connecting, or one statement, may take. */
export const STATEMENT_TIMEOUT = 4 * SECOND;

/** One kind of database, at one address. */
export interface Backend extends SqlDifferences {
  /** For messages; holds no credentials. */
  name: string;
  dialect(): Dialect;
  /** Whether `column` is one of `values`. Like `rowsOf`, it takes one parameter however many there are. */
  isIn(column: RawBuilder<unknown>, values: readonly string[]): RawBuilder<boolean>;
  /**
   * `column = value`, for the first column of an index, in a query that also sorts by it. PostgreSQL drops a column from
   * the order if it knows it to be constant, and may then walk all of time in search of a value that is absent.
   */
  leadsWith(column: RawBuilder<unknown>, value: RawBuilder<unknown>): RawBuilder<boolean>;
  /** `values` as a table of this name, with the column `value`. */
  rowsOf(values: readonly string[], name: string): RawBuilder<unknown>;
  redact(message: string): string;
}
