import { appFiles, type AppKind } from '../rig/apps.js';
import type { GitServer } from '../rig/git-server.js';
import { bareRepo, git } from '../rig/repos.js';
import { atMost, type Benchmark, duration, type Figure, formatCount, timed } from './measure.js';
import { createRepository, withGitServer, withWriter } from './write-path.js';

interface Burst {
  count: number;
  pushes: number;
  seconds: number;
  /** Of this process, without git and Helm. */
  processorSeconds: number;
}

async function runBurst(server: GitServer, kind: AppKind, count: number, repo: string): Promise<Burst> {
  const names = Array.from({ length: count }, (_, index) => `${repo}-${index}`);
  createRepository(server, repo, Object.assign({}, ...names.map((name) => appFiles(name, kind))));
  return withWriter(server, repo, names, async ({ write, pushes }) => {
    const usageBefore = process.cpuUsage();
    const seconds = await timed(() => Promise.all(names.map((name) => write(name, 'v2'))));
    const { user, system } = process.cpuUsage(usageBefore);
    const changed = git(bareRepo(server, repo), 'grep', '-lE', '(tag: |shop/.*:)v2', 'main');
    if (changed.trim().split('\n').length !== count) throw new Error('Git does not hold every change.');
    return { count, pushes: pushes.length, seconds, processorSeconds: (user + system) / 1e6 };
  });
}

const describe = ({ pushes, seconds, processorSeconds }: Burst): string =>
  `${pushes} pushes, ${duration(seconds)}, ${duration(processorSeconds)} of the worker's processor`;

export const largeBurst: Benchmark = (sized) =>
  withGitServer(async (server) => {
    const figures: Figure[] = [];
    for (const [kind, label] of [
      ['plain', 'plain manifests'],
      ['helm', 'a chart each'],
    ] as const) {
      const small = await runBurst(server, kind, sized(100), `few-${kind}`);
      const large = await runBurst(server, kind, sized(1000), `many-${kind}`);
      const growth = large.seconds / large.count / (small.seconds / small.count);
      const work = `The git step of ${formatCount(large.count)} apps at once, in one repository, with ${label}`;
      const baseline = `${small.count} apps: ${describe(small)}`;
      figures.push(
        { work, measured: describe(large), baseline, target: atMost(20, large.pushes, ' pushes') },
        {
          work: 'Its time for each app',
          measured: `${growth.toFixed(2)} times`,
          baseline: `with ${small.count} apps`,
          target: atMost(1.5, growth, ' times'),
        },
      );
    }
    return figures;
  });
