// Every statement behind the audit trail, the DORA figures and the filtered lists, explained by the database itself.
import assert from 'node:assert/strict';
import { CompiledQuery } from 'kysely';
import { readTrail } from '../../../src/ledger/audit-trail.js';
import { lastFailures } from '../../../src/ledger/last-failures.js';
import { appsIn } from '../../../src/ledger/newest.js';
import { postgresBackend } from '../../../src/ledger/postgres.js';
import { rolloutFactsReader } from '../../../src/ledger/rollout-facts.js';
import { countRollouts, listRollouts } from '../../../src/ledger/search.js';
import { sqliteBackend } from '../../../src/ledger/sqlite.js';
import { sampleResult, START } from '../../support/samples.js';
import { emptyDatabase, ENGINES } from './databases.js';

const ROWS = 20_000;
const STEP = 600_000;
const END = START + ROWS * STEP;
/** One busy app, fifty quiet ones, and one with a few rollouts long ago. */
const APP = `'argocd/' || case when i < 10 then 'rare' when i % 2 = 0 then 'busy' else 'app' || i % 100 end`;
const NUMBERS = `with recursive n(i) as (select cast(1 as bigint) union all select i + 1 from n where i < ${ROWS})`;
const HISTORY = `
  ${NUMBERS} insert into slipway_rollouts (id, app, kind, status, code, started_at, steps, stopping, result)
  select 'r' || i, ${APP}, 'deploy', case when i % 10 = 0 then 'failed' else 'deployed' end,
    '', ${START} + i * ${STEP}, 1, 0, '${JSON.stringify(sampleResult())}' from n;
  ${NUMBERS} insert into slipway_events select 'e' || i, ${START} + i * ${STEP}, 'approve', ${APP}, '{"id":"e"}' from n`;

const named = (prefix) => Array.from({ length: 100 }, (_, index) => `argocd/${prefix}${index}`);
const SCOPES = {
  'all apps': undefined,
  'a rare app': ['argocd/rare'],
  'a busy and a rare app': ['argocd/busy', 'argocd/rare'],
  'many apps': named('app'),
  'many rare apps': ['argocd/rare', ...named('none')],
};

const READS = {
  'the apps': (database) => appsIn(database, 'slipway_rollouts'),
  'the last failures': (database) => lastFailures(database, ['deploy', 'restore']),
};
for (const [name, apps] of Object.entries(SCOPES)) {
  READS[`the audit trail of ${name}`] = (database) => readTrail(database, { apps, since: 0 }, 20);
  READS[`a late page of the audit trail of ${name}`] = (database) =>
    readTrail(database, { apps, since: 0, before: { time: (START + END) / 2, key: '' } }, 20);
  if (!apps) continue;
  READS[`the rollouts of ${name}`] = (database) => listRollouts(database, { apps }, 20, 0);
  READS[`the running rollouts of ${name}`] = (database) => countRollouts(database, { apps, statuses: ['running'] }, 20);
  READS[`the DORA facts of ${name}`] = (database) =>
    rolloutFactsReader({ run: (query) => query(database) })(apps, END - 100 * STEP);
}

function rowsRead(node) {
  const own = node['Relation Name'] ? node['Actual Rows'] + (node['Rows Removed by Filter'] ?? 0) : 0;
  return (node.Plans ?? []).reduce((sum, child) => sum + rowsRead(child), own * node['Actual Loops']);
}

const CHECKS = {
  async postgres(db, { sql, parameters }) {
    const { rows } = await db.executeQuery(CompiledQuery.raw(`explain (analyze, format json) ${sql}`, [...parameters]));
    const read = rowsRead(rows[0]['QUERY PLAN'][0].Plan);
    assert.ok(read < ROWS / 5, `read ${read} rows for ${sql}`);
  },
  async sqlite(db, { sql, parameters }) {
    const { rows } = await db.executeQuery(CompiledQuery.raw(`explain query plan ${sql}`, [...parameters]));
    for (const read of rows.map(({ detail }) => detail).filter((step) => step.includes('slipway_'))) {
      assert.match(read, /^SEARCH .*INDEX/, sql);
      if (/"app" (in|=)|app = /.test(sql)) assert.match(read, /_by_app/, sql);
      if (/"status" (in|=)/.test(sql)) assert.match(read, /_status \(.*status=\? AND kind=\?/, sql);
    }
  },
};

for (const engine of ENGINES) {
  describe(`the query plans of a long ledger on ${engine}`, () => {
    let db, backend;
    before(async () => {
      const database = await emptyDatabase(engine);
      await database.open().ping();
      await database.script(engine === 'postgres' ? `${HISTORY}; analyze` : HISTORY);
      // A table of this size is rightly scanned for some hundred ids. A scan that no index can replace still shows.
      if (database.url)
        await database.script(`alter database ${new URL(database.url).pathname.slice(1)} set enable_seqscan = off`);
      db = database.kysely();
      backend = database.url ? postgresBackend(database.url) : sqliteBackend(database.directory);
    });

    for (const [name, read] of Object.entries(READS)) {
      it(`use an index for ${name}`, async () => {
        const queries = [];
        const recorder = {
          transformQuery: ({ node, queryId }) => (queries.push(db.getExecutor().compileQuery(node, queryId)), node),
          transformResult: async ({ result }) => result,
        };
        await read({ db: db.withPlugin(recorder), backend });
        assert.ok(queries.length > 0);
        for (const query of queries) await CHECKS[engine](db, query);
      });
    }
  });
}
