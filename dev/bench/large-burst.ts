// A rollout for each app of one repository, all started at once, until git has every change.
import { setTimeout as sleep } from 'node:timers/promises';
import { appFiles, type AppKind, sampleApp } from '../rig/apps.js';
import { bareRepo, git, pushFiles } from '../rig/repos.js';
import { until } from '../rig/wait.js';
import { createInertApps, NAMESPACE, namesIn } from './inert-apps.js';
import {
  atMost,
  type Benchmark,
  duration,
  type Figure,
  formatCount,
  inNewWorld,
  submit,
  timed,
  timeDeploy,
} from './measure.js';

const REPO = 'mono';

interface Burst {
  count: number;
  pushes: number;
  seconds: number;
}

function runBurst(kind: AppKind, count: number): Promise<Burst> {
  return inNewWorld(async (world) => {
    const { rig } = world;
    const names = namesIn(REPO, count);
    pushFiles(rig, REPO, Object.assign({}, ...names.map((name) => appFiles(name, kind))));
    await createInertApps(rig, { [REPO]: count }, 0);
    // A worker's first rollout loads code, which would weigh most on the small burst.
    await timeDeploy(world, await sampleApp(rig, { kind }), 'v2');

    const repository = bareRepo(rig, REPO);
    git(repository, 'config', 'core.logAllRefUpdates', 'true');
    const hasEveryCommit = (): boolean => Number(git(repository, 'rev-list', '--count', 'main')) > count;
    const seconds = await timed(async () => {
      await Promise.all(names.map((name) => submit(world, name, 'v2', { app: `${NAMESPACE}/${name}` })));
      await until('every change to be in git', async () => hasEveryCommit() || sleep(400, false), 900);
    });
    const changed = git(repository, 'grep', '-lE', '(tag: |shop/.*:)v2', 'main');
    if (changed.trim().split('\n').length !== count) throw new Error('Git does not hold every change.');
    return { count, seconds, pushes: git(repository, 'reflog', 'main').trim().split('\n').length };
  });
}

const describe = ({ pushes, seconds }: Burst): string => `${pushes} pushes; in git after ${duration(seconds)}`;

export const largeBurst: Benchmark = async (sized) => {
  const figures: Figure[] = [];
  for (const [kind, label] of [
    ['plain', 'plain manifests'],
    ['helm', 'a chart each'],
  ] as const) {
    const small = await runBurst(kind, sized(100));
    const large = await runBurst(kind, sized(1000));
    const growth = large.seconds / large.count / (small.seconds / small.count);
    const work = `${formatCount(large.count)} rollouts at once into one repository, with ${label}`;
    const baseline = `${small.count} rollouts: ${describe(small)}`;
    figures.push(
      { work, measured: describe(large), baseline, target: atMost(20, large.pushes, ' pushes') },
      {
        work: 'The time for each',
        measured: `${growth.toFixed(2)} times`,
        baseline: `with ${small.count}`,
        target: atMost(1.5, growth, ' times'),
      },
    );
  }
  return figures;
};
