import type { CompositionsOverview } from '../../../domain/synthesis/overview.js';
import { appName, badge, type Columns, count, remark, table } from '../components.js';
import { type Content, html } from '../html.js';

const MAX_ROWS = 25;

function firstRowsOf<Row>(rows: Row[], keyOf: (row: Row) => string, columns: Columns<Row>): Content {
  return [
    table(rows.slice(0, MAX_ROWS), keyOf, columns),
    rows.length > MAX_ROWS &&
      remark(html`The first ${MAX_ROWS} of ${rows.length}. <code>slipway compositions</code> lists all.`),
  ];
}

/** Nothing where there is no Composition. */
export function schedulerTables({ compositions, pending, total }: CompositionsOverview): Content {
  if (compositions.length === 0) return undefined;
  const withErrors = compositions.filter(({ error }) => error);
  return [
    pending.length === 0
      ? remark(`Nothing is queued for ${count(total?.compositions ?? compositions.length, 'Composition')}.`)
      : firstRowsOf(pending, ({ composition }) => `op ${composition}`, [
          ['Next', ({ composition }) => appName(composition)],
          ['Reason', ({ reason }) => reason],
          ['Waits for', ({ waitingFor }) => waitingFor],
        ]),
    withErrors.length > 0 &&
      firstRowsOf(withErrors, ({ name }) => `composition ${name}`, [
        ['With an error', ({ name }) => appName(name)],
        ['State', ({ state }) => badge('failed', state)],
        ['Error', ({ error }) => error],
      ]),
  ];
}
