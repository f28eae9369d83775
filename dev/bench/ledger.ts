import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'libsql';
import { queuedResult } from '../../src/domain/rollout/queued.js';
import { entered, finished, outcomeFor, type RolloutResult } from '../../src/domain/rollout/result.js';
import { rowOf } from '../../src/ledger/save.js';
import { imageOf } from '../rig/apps.js';
import { World } from '../rig/world.js';
import { alternate, type Benchmark, type Figure, formatCount, inNewWorld, ratio, timed } from './measure.js';

/** A rollout a minute up to now, over ten apps; one in twenty failed. */
function pastRollout(index: number, count: number): RolloutResult {
  const [name, at] = [`app-${index % 10}`, Date.now() - (count - index) * 60_000];
  const request = { app: `argocd/${name}`, images: [`${imageOf(name)}:v${index}`], author: 'ci' };
  const pushed = {
    ...entered(queuedResult(`job-${index}`, request, new Date(at)), 'verifying', at + 500),
    previousImages: [`${imageOf(name)}:v${index - 10}`],
    commit: index.toString(16).padStart(40, '0'),
  };
  const hasFailed = index % 200 < 10;
  return finished(
    pushed,
    hasFailed ? outcomeFor('crash-loop', 'The container app restarted 3 times.') : { status: 'deployed' },
    at + 9000,
  );
}

/** Writes the rows straight into a stopped worker's ledger, in one transaction. */
async function fill(world: World, count: number): Promise<void> {
  await world.killWorker('SIGTERM');
  const database = new Database(`${world.workerEnv.SLIPWAY_DATA_DIR}/ledger.db`);
  const columns = Object.keys(rowOf(pastRollout(0, count)));
  const insert = database.prepare(`insert into slipway_rollouts (${columns}) values (${columns.map(() => '?')})`);
  database.exec('pragma cache_size = -500000; begin');
  for (let index = 0; index < count; index++) insert.run(Object.values(rowOf(pastRollout(index, count))));
  database.exec('commit; pragma wal_checkpoint(truncate)');
  database.close();
  await world.startWorker();
}

const list =
  (...args: string[]) =>
  async (world: World): Promise<boolean> =>
    (await world.cli('list', ...args, '--json')).json?.length > 0;
const audit =
  (...args: string[]) =>
  async (world: World): Promise<boolean> =>
    (await world.cli('audit', ...args, '--json')).json?.length > 0;
const dora =
  (...args: string[]) =>
  async (world: World): Promise<boolean> =>
    (await world.cli('dora', ...args, '--json')).json?.deployments > 0;
const page =
  (query: string) =>
  async (world: World): Promise<boolean> =>
    (await world.http('GET', `/${query}`)).text.includes('job-');

/** A worker reads the period's rollouts once, so its first answer is a figure of its own. */
const CACHED_READ = '`slipway dora APP`';

/** A worker lists its apps at most four times a second, and a page that comes sooner waits for that. */
const PAUSE_BETWEEN_PAGES_MS = 300;

/** Each says whether it got rollouts. */
const READS = {
  '`slipway list`': list(),
  '`slipway list APP --status failed`': list('app-3', '--status', 'failed'),
  // Twelve hours give both ledgers the same answer. The rows have no events, as if release 0.1.0 had stored them.
  '`slipway audit --since 12h`': audit('--since', '12h'),
  '`slipway audit APP --since 12h`': audit('app-3', '--since', '12h'),
  'A page of `/api/v1/audit`': async (world: World): Promise<boolean> =>
    (await world.http('GET', '/api/v1/audit?limit=50')).json?.length > 0,
  [CACHED_READ]: dora('app-3'),
  'The status page': page(''),
  'The status page, filtered by app and status,': page('?app=app-3&status=failed'),
};

export const ledger: Benchmark = (sized) =>
  inNewWorld(async (large) => {
    const small = await (await World.create(large.rig)).startWorker();
    const [many, few] = [sized(1_000_000), 1000];
    await fill(small, few);
    await fill(large, many);
    const figures: Figure[] = [];
    for (const [work, read] of Object.entries(READS)) {
      const timeIn = (world: World) => async (): Promise<number> => {
        if (work.includes('status page')) await sleep(PAUSE_BETWEEN_PAGES_MS);
        return timed(async () => {
          if (!(await read(world))) throw new Error(`${work} showed no rollouts.`);
        });
      };
      const [name, baseline] = [`${work} with ${formatCount(many)} rollouts in the ledger`, `with ${formatCount(few)}`];
      const first = await alternate(1, timeIn(large), timeIn(small));
      if (work === CACHED_READ) figures.push(ratio(`${name}, the first time`, ...first, baseline));
      const [seconds, base] = await alternate(sized(21), timeIn(large), timeIn(small));
      figures.push(ratio(name, seconds, base, baseline, 2));
    }
    await small.killWorker();
    return figures;
  });
