import { type Kysely, sql } from 'kysely';
import { boardOf, marksOf } from '../domain/release/board.js';
import type { ReleaseResult } from '../domain/release/result.js';
import type { Connection } from './connection.js';
import { type Database, newestOfEach, newestPositions, recordsAt, type Search } from './newest.js';
import { indexKey, type Tables, toAsciiJson } from './schema.js';
import { boundsOf } from './search.js';
import type { ReleaseFilter, ReleaseLedger } from './types.js';

const releaseOf = (row: { result: string }): ReleaseResult => JSON.parse(row.result) as ReleaseResult;

/** The rows in the tables; SQL calls the new one `excluded`. */
const existing = sql.table('slipway_releases');
const existingMark = sql.table('slipway_stages');

/** The same run has made progress, or a later run takes the id of one that ended as `no-worker`. */
const IS_NEWER = sql<boolean>`
  (${existing}.started_at = excluded.started_at and ${existing}.status = 'running'
    and (${existing}.version < excluded.version or excluded.status <> 'running'))
  or (${existing}.started_at < excluded.started_at and ${existing}.code = 'no-worker')`;

const IS_NEWER_RELEASE = sql<boolean>`
  (${existingMark}.started_at, ${existingMark}.release_id) < (excluded.started_at, excluded.release_id)`;

async function saveRow(db: Kysely<Tables>, release: ReleaseResult): Promise<boolean> {
  const row = {
    service: release.service,
    status: release.status,
    code: release.reason?.code ?? '',
    started_at: Date.parse(release.startedAt),
    version: release.version,
    result: toAsciiJson(release),
  };
  const { numInsertedOrUpdatedRows } = await db
    .insertInto('slipway_releases')
    .values({ id: indexKey(release.id), ...row })
    .onConflict((conflict) => conflict.column('id').doUpdateSet(row).where(IS_NEWER))
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}

/** A mark only ever moves to a newer release, so it does no harm to save one late or twice. */
async function saveMarks(db: Kysely<Tables>, { id, service, stages, startedAt }: ReleaseResult): Promise<void> {
  const holder = { release_id: indexKey(id), started_at: Date.parse(startedAt) };
  const rows = stages.flatMap((stage) =>
    marksOf(stage).map((mark) => ({ service, stage: stage.name, mark, ...holder })),
  );
  if (rows.length === 0) return;
  await db
    .insertInto('slipway_stages')
    .values(rows)
    .onConflict((conflict) =>
      conflict.columns(['service', 'stage', 'mark']).doUpdateSet(holder).where(IS_NEWER_RELEASE),
    )
    .execute();
}

async function listRows(
  database: Database,
  filter: ReleaseFilter,
  limit: number,
  offset: number,
): Promise<ReleaseResult[]> {
  const { service, services, statuses } = filter;
  const search: Search = {
    table: 'slipway_releases',
    owners: (service === undefined ? services : [service])?.map(indexKey),
    oneOf: statuses && { status: statuses },
    ...boundsOf(filter),
  };
  const positions = await newestPositions(database, search, limit + offset);
  const releases = await recordsAt<ReleaseResult>(database, 'slipway_releases', positions.slice(offset));
  // One may have ended between the two reads.
  return releases.filter(({ status }) => statuses?.includes(status) ?? true);
}

function boardRows(db: Kysely<Tables>, service: string | undefined): Promise<{ result: string }[]> {
  let marked = db.selectFrom('slipway_stages').select('release_id as id').where('mark', '<>', 'reached');
  let running = db.selectFrom('slipway_releases').select('id').where('status', '=', 'running');
  if (service !== undefined) {
    marked = marked.where('service', '=', indexKey(service));
    running = running.where('service', '=', indexKey(service));
  }
  return db.selectFrom('slipway_releases').select('result').where('id', 'in', marked.union(running)).execute();
}

export function releaseLedger(connection: Connection): ReleaseLedger {
  return {
    saveRelease: (release) =>
      connection.use(async (db) => {
        // The marks come first: once a release has ended, only they keep an older one out of its stages.
        if (!release.dryRun) await saveMarks(db, release);
        return saveRow(db, release);
      }),

    async getRelease(id) {
      const row = await connection.use((db) =>
        db.selectFrom('slipway_releases').select('result').where('id', '=', indexKey(id)).executeTakeFirst(),
      );
      return row && releaseOf(row);
    },

    listReleases: (filter, limit, offset = 0) =>
      connection.run((database) => listRows(database, filter, limit, offset)),

    latestReleases: () => connection.run((database) => newestOfEach(database, 'slipway_releases')),

    releasesOnBoard: async () => (await connection.use((db) => boardRows(db, undefined))).map(releaseOf),

    async removeReleases(ids) {
      await connection.run(({ db, backend }) =>
        db
          .deleteFrom('slipway_releases')
          .where(backend.isIn(sql.ref('id'), ids.map(indexKey)))
          .where('status', '<>', 'running')
          .execute(),
      );
    },

    async board(service) {
      return boardOf((await connection.use((db) => boardRows(db, service))).map(releaseOf));
    },

    async reachedStages(service) {
      const rows = await connection.use((db) => {
        const reached = db.selectFrom('slipway_stages').selectAll().where('mark', '=', 'reached');
        return (service === undefined ? reached : reached.where('service', '=', indexKey(service))).execute();
      });
      return rows.map((row) => ({
        id: row.release_id,
        service: row.service,
        stage: row.stage,
        // PostgreSQL's driver gives a bigint as text.
        startedAt: new Date(Number(row.started_at)).toISOString(),
      }));
    },
  };
}
