// Whether the worker's heap stays flat. With SLIPWAY_BENCH_SNAPSHOTS=FOLDER, each reading also saves a heap snapshot.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { mapBounded } from '../../src/async.js';
import { OUTPUT_TIMEOUT } from '../../src/git/local-command.js';
import { sampleApp } from '../rig/apps.js';
import { startRig } from '../rig/rig.js';
import { until } from '../rig/wait.js';
import { BEARER, World } from '../rig/world.js';
import { atMost, type Benchmark, type Figure, formatCount, submit } from './measure.js';

const PROBE = fileURLToPath(new URL('heap-probe.cjs', import.meta.url));
const heapFile = (world: World): string => `${world.dir}/heap`;

async function liveHeapBytes(world: World): Promise<number> {
  writeFileSync(heapFile(world), '');
  process.kill(world.worker?.pid ?? NaN, 'SIGUSR2');
  const read = (): number => Number(readFileSync(heapFile(world), 'utf8'));
  await until('the size of the heap', read, 300);
  return read();
}

interface Load {
  what: string;
  count: number;
  concurrency: number;
  /** For how long timers still hold memory of the last ones. */
  lingersMs?: number;
  once(index: number): Promise<void>;
}

/** A fifth as many come first and do not count: they fill caches and have the code compiled. */
async function heapGrowth(world: World, { what, count, concurrency, lingersMs = 0, once }: Load): Promise<Figure> {
  async function heapAfter(times: number): Promise<number> {
    await mapBounded([...Array(times).keys()], concurrency, once);
    await sleep(lingersMs);
    return liveHeapBytes(world);
  }
  const warmUp = Math.ceil(count / 5);
  const before = await heapAfter(warmUp);
  const after = await heapAfter(count);
  const bytesEach = Math.round((after - before) / count);
  return {
    work: `The worker's heap after ${formatCount(count)} more ${what}`,
    measured: `${(after / 1e6).toFixed(1)} MB, ${formatCount(bytesEach)} bytes more for each`,
    baseline: `${(before / 1e6).toFixed(1)} MB after the first ${formatCount(warmUp)}`,
    target: atMost(500, bytesEach, ' bytes'),
  };
}

/** Every other poll runs out of time, and the caller of the rest hangs up. */
async function longPoll(world: World, id: string, index: number): Promise<void> {
  const path = `/api/v1/rollouts/${id}`;
  if (index % 2 === 0)
    return assert.equal((await world.http('GET', `${path}?wait=1`, undefined, BEARER)).json.status, 'running');
  const hangingUp = { headers: BEARER, signal: AbortSignal.timeout(1000) };
  await assert.rejects(fetch(`${world.url}${path}?wait=60`, hangingUp), { name: 'TimeoutError' });
}

async function followedDryRun(world: World, app: string): Promise<void> {
  const id = await submit(world, app, 'planned', { dryRun: true });
  const { json } = await world.http('GET', `/api/v1/rollouts/${id}?wait=60`, undefined, BEARER);
  assert.equal(json.status, 'planned');
}

export const leaks: Benchmark = async (sized) => {
  const rig = await startRig();
  const world = await World.create(rig);
  try {
    const [app] = await Promise.all([
      sampleApp(rig, { kind: 'plain' }),
      world.startWorker({
        NODE_OPTIONS: `--expose-gc --require ${JSON.stringify(PROBE)}`,
        SLIPWAY_BENCH_HEAP: heapFile(world),
        SLIPWAY_BENCH_SNAPSHOTS: process.env.SLIPWAY_BENCH_SNAPSHOTS,
      }),
    ]);
    const id = await submit(world, app, 'never', { write: false, timeout: '2h' });
    const count = sized(10_000);
    return [
      await heapGrowth(world, {
        what: 'long polls',
        count,
        concurrency: 50,
        once: (index) => longPoll(world, id, index),
      }),
      await heapGrowth(world, {
        what: 'followed dry runs',
        count,
        concurrency: 8,
        lingersMs: OUTPUT_TIMEOUT,
        once: () => followedDryRun(world, app),
      }),
    ];
  } finally {
    await world.killWorker().then(rig.stop);
  }
};
