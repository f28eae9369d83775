import { setTimeout as sleep } from 'node:timers/promises';
import { mapBounded } from '../../src/async.js';
import type { ServiceBoard } from '../../src/client.js';
import { imageOf, sampleApp } from '../rig/apps.js';
import { pipelinesSetting, sampleService, stageNamed, STAGES } from '../rig/services.js';
import { until } from '../rig/wait.js';
import { BEARER, type World } from '../rig/world.js';
import { alternate, atMost, type Benchmark, coolDown, formatCount, inNewWorld, ratio, timed } from './measure.js';
import { workerLoad } from './waiting.js';

async function restartWith(world: World, pipeline: object): Promise<void> {
  await world.killWorker('SIGTERM');
  await world.startWorker(pipelinesSetting([pipeline]));
}

async function succeed(world: World, ...args: string[]): Promise<void> {
  const { code, stdout, stderr } = await world.cli(...args);
  if (code !== 0) throw new Error(`"slipway ${args.join(' ')}" exited with ${code}: ${stdout}${stderr}`);
}

export const release: Benchmark = (sized) =>
  inNewWorld(async (world) => {
    await restartWith(world, {
      name: 'direct',
      services: ['released'],
      stages: STAGES.map((name) => stageNamed(name)),
    });
    const [, apps] = await Promise.all([sampleService(world.rig, 'released'), sampleService(world.rig, 'scripted')]);
    async function timeCommands(commands: string[][]): Promise<number> {
      const seconds = await timed(async () => {
        for (const args of commands) await succeed(world, ...args);
      });
      await coolDown();
      return seconds;
    }
    const timeRelease = (tag: string): Promise<number> =>
      timeCommands([['release', 'released', '--image', `${imageOf('released')}:${tag}`]]);
    const timeDeploys = (tag: string): Promise<number> =>
      timeCommands(apps.map((app) => ['deploy', app, '--image', `${imageOf('scripted')}:${tag}`]));
    // Otherwise the release, which goes first, would alone pay for the worker's cold start.
    await Promise.all([timeRelease('warm'), timeDeploys('warm')]);
    const [seconds, deploys] = await alternate(
      sized(9),
      (round) => timeRelease(`t${round}`),
      (round) => timeDeploys(`t${round}`),
    );
    return [ratio('One `slipway release` through three stages', seconds, deploys, 'for three deploys in a row', 1.15)];
  });

async function countAwaitingApproval(world: World): Promise<number> {
  const board: ServiceBoard[] = (await world.http('GET', '/api/v1/board')).json;
  const waiting = board.flatMap(({ stages }) => stages.flatMap((stage) => stage.waiting));
  return waiting.filter(({ status }) => status === 'awaiting-approval').length;
}

/** V8 shrinks its heap for about 90 s after a burst, which is no cost of waiting. */
const SETTLE_SECONDS = 120;

/** Each release is of a service of its own, so that none supersedes another. Their one stage is the same app. */
export const waitingReleases: Benchmark = (sized) =>
  inNewWorld(async (world) => {
    const app = await sampleApp(world.rig);
    const stages = [{ name: 'prod', apps: [app], approval: { count: 1 } }];
    await restartWith(world, { name: 'gated', services: ['service-*'], stages });
    const image = `${imageOf(app)}:v2`;
    // The idle worker has loaded the code that a release needs.
    await succeed(world, 'release', 'service-warm', '--image', image, '--dry-run');
    await sleep(sized(SETTLE_SECONDS) * 1000);
    const idle = await workerLoad(world, sized(30));

    const count = sized(1000);
    async function start(index: number): Promise<void> {
      const request = { service: `service-${index}`, images: [image] };
      const { code, text } = await world.http('POST', '/api/v1/releases', request, BEARER);
      if (code !== 202) throw new Error(`The worker answered ${code}: ${text}`);
    }
    await mapBounded([...Array(count).keys()], 8, start);
    await until(
      'every release to await approval',
      async () => (await sleep(2000, true)) && (await countAwaitingApproval(world)) === count,
      900,
    );
    await sleep(sized(SETTLE_SECONDS) * 1000);
    const full = await workerLoad(world, sized(30));
    const left = await countAwaitingApproval(world);
    if (left !== count) throw new Error(`Only ${left} of ${count} releases still waited.`);

    const among = `${formatCount(count)} releases awaiting approval`;
    return [
      {
        work: `The worker's memory with ${among}`,
        measured: `${full.megabytes.toFixed(0)} MB`,
        baseline: `${idle.megabytes.toFixed(0)} MB with none`,
        target: atMost(100, full.megabytes - idle.megabytes, ' MB more'),
      },
      {
        work: `The worker's processor time with ${among}`,
        measured: `${full.percent.toFixed(1)}% of a core`,
        baseline: `${idle.percent.toFixed(1)}% with none`,
        target: atMost(2, full.percent - idle.percent, '% of a core more'),
      },
    ];
  });
