import type { Dialect } from 'kysely';
import { SECOND } from '../domain/common/duration.js';
import type { Flavour } from './migrations.js';

/** How long connecting, or one statement, may take. */
export const PATIENCE = 4 * SECOND;

/** One kind of database, at one address. */
export interface Backend extends Flavour {
  /** For messages; holds no credentials. */
  name: string;
  dialect(): Dialect;
  redact(message: string): string;
}
