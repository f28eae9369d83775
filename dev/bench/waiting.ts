import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { monorepo, sampleApp } from '../rig/apps.js';
import { until } from '../rig/wait.js';
import type { World } from '../rig/world.js';
import {
  atMost,
  type Benchmark,
  formatCount,
  inNewWorld,
  median,
  ratio,
  series,
  submit,
  timeDeploy,
} from './measure.js';

/** Linux counts a process's time in hundredths of a second, so ticks per second are percent of a core. */
export async function workerLoad({ worker }: World, seconds: number): Promise<{ megabytes: number; percent: number }> {
  const read = (file: string): string => readFileSync(`/proc/${worker?.pid}/${file}`, 'utf8');
  const ticks = (): number => {
    const fields = read('stat')
      .replace(/^.*\) /, '')
      .split(' ');
    return Number(fields[11]) + Number(fields[12]);
  };
  const before = ticks();
  await sleep(seconds * 1000);
  return {
    percent: (ticks() - before) / seconds,
    megabytes: Number(/VmRSS:\s+(\d+)/.exec(read('status'))?.[1]) / 1024,
  };
}

async function countVerifying(world: World): Promise<number> {
  const { json } = await world.http('GET', '/api/v1/rollouts?status=running&limit=1000');
  return json.filter(({ phase }: { phase: string }) => phase === 'verifying').length;
}

export const waiting: Benchmark = (sized) =>
  inNewWorld(async (world) => {
    const [names, beside] = await Promise.all([monorepo(world.rig, 'idle', 10), sampleApp(world.rig)]);
    const timeDeploys = async (prefix: string): Promise<number> =>
      median(await series(sized(7), (round) => timeDeploy(world, beside, `${prefix}${round}`)));
    const alone = await timeDeploys('a');
    const empty = await workerLoad(world, sized(30));

    const batches = await series(sized(100), (batch) =>
      Promise.all(names.map((name) => submit(world, name, `never${batch}`, { write: false }))),
    );
    const count = batches.flat().length;
    await until(
      'every rollout to wait',
      async () => (await sleep(2000, true)) && (await countVerifying(world)) === count,
      600,
    );
    await sleep(sized(45) * 1000);
    const full = await workerLoad(world, sized(30));
    const besideWaiting = await timeDeploys('b');
    const left = await countVerifying(world);
    if (left !== count) throw new Error(`Only ${left} of ${count} rollouts still waited.`);

    const among = `${formatCount(count)} rollouts waiting`;
    return [
      {
        work: `The worker's memory with ${among}`,
        measured: `${full.megabytes.toFixed(0)} MB`,
        baseline: `${empty.megabytes.toFixed(0)} MB with none`,
        target: atMost(600, full.megabytes, ' MB'),
      },
      {
        work: `The worker's processor time with ${among}`,
        measured: `${full.percent.toFixed(1)}% of a core`,
        baseline: `${empty.percent.toFixed(1)}% with none`,
        target: atMost(20, full.percent, '%'),
      },
      ratio(`A deploy beside ${among}`, besideWaiting, alone, 'alone', 2),
    ];
  });
