// A fleet of 2,000 Applications with 4,000 pods. Only two apps are real: one beside 1,000 others of its repository,
// and one beside 10.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { appFiles, sampleApp } from '../rig/apps.js';
import { bareRepo, pushFiles } from '../rig/repos.js';
import { until } from '../rig/wait.js';
import type { World } from '../rig/world.js';
import { createInertApps, NAMESPACE, namesIn } from './inert-apps.js';
import {
  atMost,
  type Benchmark,
  duration,
  type Figure,
  formatCount,
  inNewWorld,
  median,
  now,
  ratio,
  series,
  timed,
  timeDeploy,
} from './measure.js';
import { workerLoad } from './waiting.js';

const OPEN_PAGES = 10;
const PAGE_POLL_MS = 3000;
const READS_OF_APPLICATIONS = /^apiserver_request_total\{.*resource="applications".*verb="(?:GET|LIST)".* (\S+)$/gm;

/** Until the worker can show an app with its pods. */
async function restartWorker(world: World): Promise<{ seconds: number; megabytes: number }> {
  await world.killWorker('SIGTERM');
  const seconds = await timed(async () => {
    await world.startWorker();
    await until('the first view', async () => (await world.http('GET', '/api/v1/apps?app=roomy')).code === 200);
  });
  return { seconds, megabytes: (await workerLoad(world, 2)).megabytes };
}

/** Of the worker and its ended children, which Linux counts in hundredths of a second. */
function processorSeconds({ worker }: World): number {
  const fields = readFileSync(`/proc/${worker?.pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / 100;
}

/** What a deploy takes until its commit is on the server. */
async function commitCost(world: World, name: string, tag: string): Promise<{ seconds: number; processor: number }> {
  const tip = (): string => readFileSync(`${bareRepo(world.rig, name)}/refs/heads/main`, 'utf8');
  const [base, startedAt, processorBefore] = [tip(), now(), processorSeconds(world)];
  async function untilPushed(): ReturnType<typeof commitCost> {
    while (tip() === base) await sleep(10);
    return { seconds: now() - startedAt, processor: processorSeconds(world) - processorBefore };
  }
  const [cost] = await Promise.all([untilPushed(), timeDeploy(world, name, tag)]);
  return cost;
}

async function siblingFigures(world: World, siblings: number, warmRounds: number): Promise<Figure[]> {
  const rounds = await series(1 + warmRounds, async (round) => ({
    crowded: await commitCost(world, 'crowded', `t${round}`),
    roomy: await commitCost(world, 'roomy', `t${round}`),
  }));
  const beside = `beside ${formatCount(siblings)} apps of its repository`;
  const cases = [
    [`The first deploy ${beside}, to its commit`, rounds.slice(0, 1), 'seconds', 4],
    [`A warm deploy ${beside}, to its commit`, rounds.slice(1), 'seconds', 2],
    ['Its processor time', rounds.slice(1), 'processor', 3],
  ] as const;
  return cases.map(([work, taken, cost, limit]) => {
    const costOf = (app: 'crowded' | 'roomy'): number => median(taken.map((round) => round[app][cost]));
    return ratio(work, costOf('crowded'), costOf('roomy'), 'beside 10', limit);
  });
}

/** By the API server's own count. `list` gives the rows, of which there must be `apps`. */
async function listFigure(world: World, work: string, apps: number, list: () => Promise<unknown[]>): Promise<Figure> {
  async function countReads(): Promise<number> {
    const counts = [...(await world.rig.kube.get<string>('/metrics')).matchAll(READS_OF_APPLICATIONS)];
    return counts.reduce((sum, [, count]) => sum + Number(count), 0);
  }
  const before = await countReads();
  const seconds = await timed(async () => {
    const { length } = await list();
    if (length !== apps) throw new Error(`The list has ${length} of ${apps} apps.`);
  });
  const reads = (await countReads()) - before;
  return {
    work: `${work} with ${formatCount(apps)} apps`,
    measured: `${reads} reads of the API server, in ${duration(seconds)}`,
    baseline: `${formatCount(apps)} reads, at one for each app`,
    target: atMost(10, reads, ' reads'),
  };
}

async function pagesFigure(world: World, rounds: number): Promise<Figure> {
  const timeCommits = async (prefix: string): Promise<number> =>
    median(await series(rounds, async (round) => (await commitCost(world, 'roomy', `${prefix}${round}`)).seconds));
  const alone = await timeCommits('a');
  let areOpen = true;
  let pagesWithoutApps = 0;
  const pages = Array.from({ length: OPEN_PAGES }, async (_, index) => {
    // Pages that ask at the same moment share their work, which people's would not.
    await sleep((index * PAGE_POLL_MS) / OPEN_PAGES);
    while (areOpen) {
      const { text } = await world.http('GET', '/');
      if (!text.includes(`${NAMESPACE}/crowded-0`)) pagesWithoutApps++;
      await sleep(PAGE_POLL_MS);
    }
  });
  await sleep(PAGE_POLL_MS);
  const beside = await timeCommits('b').finally(() => (areOpen = false));
  await Promise.all(pages);
  if (pagesWithoutApps > 0) throw new Error(`${pagesWithoutApps} pages did not show the apps.`);
  return ratio(`A deploy beside ${OPEN_PAGES} open pages, to its commit`, beside, alone, 'with none', 2);
}

export const fleet: Benchmark = (sized) =>
  inNewWorld(async (world) => {
    const { rig } = world;
    const sizes = { crowded: sized(1000), roomy: 10, others: sized(990) };
    const apps = sizes.crowded + sizes.roomy + sizes.others + 2;
    for (const [repo, count] of Object.entries(sizes))
      pushFiles(rig, repo, Object.assign({}, ...namesIn(repo, count).map((name) => appFiles(name))));
    await Promise.all(['crowded', 'roomy'].map((name) => sampleApp(rig, { name })));
    const empty = await restartWorker(world);
    await createInertApps(rig, sizes, 2);
    const full = await restartWorker(world);

    const siblings = await siblingFigures(world, sizes.crowded, sized(5));
    // Before any list, whose look-ups of versions go on in the background and would slow the baseline.
    const pages = await pagesFigure(world, sized(5));
    return [
      ratio(`The worker's start with ${formatCount(apps)} apps`, full.seconds, empty.seconds, 'with 2', 3),
      {
        work: 'Its memory',
        measured: `${full.megabytes.toFixed(0)} MB, ${(full.megabytes / empty.megabytes).toFixed(2)} times`,
        baseline: `${empty.megabytes.toFixed(0)} MB with 2`,
        target: atMost(2, full.megabytes / empty.megabytes, ' times'),
      },
      ...siblings,
      pages,
      await listFigure(world, '`GET /api/v1/apps`', apps, async () => (await world.http('GET', '/api/v1/apps')).json),
      await listFigure(
        world,
        '`slipway apps` over Temporal',
        apps,
        async () => (await world.cli('apps', '--json')).json,
      ),
    ];
  });
