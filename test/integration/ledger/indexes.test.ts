import assert from 'node:assert/strict';
import { CompiledQuery, type Kysely } from 'kysely';
import { STATUSES } from '../../../src/domain/rollout/result.js';
import type { Tables } from '../../../src/ledger/schema.js';
import { pageQuery } from '../../../src/ledger/search.js';
import type { LedgerFilter } from '../../../src/ledger/types.js';
import { secondsIn, START } from '../../support/samples.js';
import { emptyDatabase, type Engine, ENGINES } from './databases.js';

const ROWS = 20_000;
const LIMIT = 20;
/** One busy app and many quiet ones; nearly all deployed, and the rare statuses and kinds only long ago. */
const HISTORY = `
  with recursive n(i) as (select 1 union all select i + 1 from n where i < ${ROWS})
  insert into slipway_rollouts (id, app, kind, status, code, started_at, steps, stopping, result)
  select 'r' || i, 'argocd/' || case when i % 2 = 0 then 'busy' else 'app' || i % 100 end,
    case when i < 30 then 'restore' else 'deploy' end,
    case when i < 10 then 'running' when i < 20 then 'refused' when i % 10 = 0 then 'failed' else 'deployed' end,
    '', ${START} + i * 1000, 1, 0, '{}'
  from n`;

const FILTERS: LedgerFilter[] = [
  {},
  { app: 'argocd/busy' },
  { statuses: ['running'] },
  { app: 'argocd/busy', statuses: ['running'] },
  { statuses: STATUSES.filter((status) => status !== 'running') },
  { kinds: ['restore'] },
  { app: 'argocd/busy', kinds: ['deploy', 'restore'], statuses: ['deployed', 'failed'] },
  { app: 'argocd/app7', kinds: ['deploy'], startedAfter: secondsIn(100) },
  { startedUntil: secondsIn(ROWS / 2) },
  { code: 'app-not-found' },
];

interface PlanNode {
  'Relation Name'?: string;
  'Actual Rows': number;
  'Actual Loops': number;
  'Rows Removed by Filter'?: number;
  Plans?: PlanNode[];
}

function rowsRead(node: PlanNode): number {
  const own = node['Relation Name'] ? node['Actual Rows'] + (node['Rows Removed by Filter'] ?? 0) : 0;
  return (node.Plans ?? []).reduce((sum, child) => sum + rowsRead(child), own * node['Actual Loops']);
}

const CHECKS: Record<Engine, (db: Kysely<Tables>, query: CompiledQuery, filter: LedgerFilter) => Promise<void>> = {
  async postgres(db, { sql, parameters }) {
    const explain = CompiledQuery.raw(`explain (analyze, format json) ${sql}`, [...parameters]);
    const { rows } = await db.executeQuery<{ 'QUERY PLAN': [{ Plan: PlanNode }] }>(explain);
    const read = rowsRead(rows[0]!['QUERY PLAN'][0].Plan);
    assert.ok(read < ROWS / 20, `read ${read} rows`);
  },
  async sqlite(db, { sql, parameters }, { app, statuses, kinds, code }) {
    const explain = CompiledQuery.raw(`explain query plan ${sql}`, [...parameters]);
    const steps = (await db.executeQuery<{ detail: string }>(explain)).rows.map(({ detail }) => detail);
    const index = [app && 'app', (statuses ?? kinds ?? code) && 'status'].filter(Boolean).join('_') || 'time';
    const reads = steps.filter((step) => step.includes('slipway_rollouts') && !step.endsWith('(id=?)'));
    assert.ok(reads.length > 0);
    for (const read of reads) assert.match(read, new RegExp(`COVERING INDEX slipway_rollouts_by_${index}\\b`));
  },
};

for (const engine of ENGINES) {
  describe(`a page of a long ledger on ${engine}`, () => {
    let db: Kysely<Tables>;
    before(async () => {
      const database = await emptyDatabase(engine);
      await database.open().ping();
      await database.script(engine === 'postgres' ? `${HISTORY}; analyze` : HISTORY);
      db = database.kysely();
    });

    for (const filter of FILTERS) {
      it(`comes from an index for ${JSON.stringify(filter)}`, () =>
        CHECKS[engine](db, pageQuery(db, filter, LIMIT, 0)!.compile(), filter));
    }
  });
}
