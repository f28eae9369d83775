// The list of all apps over Temporal, whose limit on a payload a fleet of some ten thousand apps exceeds.
import { UsageError } from '../domain/common/errors.js';
import type { AppRow } from '../domain/observer/rows.js';
import type { Transport } from './methods.js';
import type { ClientOperation } from './types.js';

/** Tried one after the other, while a page is too large. */
const PAGE_SIZES = [5000, 1000, 100, 10];

/** Throws `refusal` if no size will do, as with a worker of release 0.1.0, which knows no pages. */
async function readInPages(transport: Transport, operation: ClientOperation, refusal: UsageError): Promise<AppRow[]> {
  const rows: AppRow[] = [];
  for (const limit of PAGE_SIZES) {
    try {
      for (;;) {
        const page = (await transport(operation, { limit, after: rows.at(-1)?.app })) as AppRow[];
        rows.push(...page);
        if (page.length < limit) return rows;
      }
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
    }
  }
  throw refusal;
}

/** Asks for all apps at once, and in pages if that is refused: with no input, the only mistake can be the answer's size. */
export function withPagedApps(transport: Transport): Transport {
  return async (operation, input) => {
    try {
      return await transport(operation, input);
    } catch (error) {
      const asksForAllApps = operation.name === 'apps' && Object.values(input).every((value) => value === undefined);
      if (asksForAllApps && error instanceof UsageError) return readInPages(transport, operation, error);
      throw error;
    }
  };
}
