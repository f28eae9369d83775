import { appFiles, monorepo } from '../rig/apps.js';
import { setGitLatency } from '../rig/git-server.js';
import { bareRepo, git, pushFiles } from '../rig/repos.js';
import { until } from '../rig/wait.js';
import { expectResult } from '../rig/world.js';
import { barePusher } from './floor.js';
import { atMost, type Benchmark, duration, inNewWorld, now, series, submit, timed } from './measure.js';

const LATENCY = 150;

export const burst: Benchmark = (sized) =>
  inNewWorld(async (world) => {
    const { rig } = world;
    const names = await monorepo(rig, 'mono', sized(50));
    const repository = bareRepo(rig, 'mono');
    git(repository, 'config', 'core.logAllRefUpdates', 'true');
    pushFiles(rig, 'queue', appFiles('queue'));
    const push = barePusher(rig, 'queue');

    setGitLatency(rig, LATENCY);
    const oneByOne = await timed(() => series(names.length, (index) => push(`t${index}`)));

    const started = now();
    const ids = await Promise.all(names.map((name) => submit(world, name, 'v2')));
    const changed = (): number => git(repository, 'grep', '-lF', ':v2', 'main').trim().split('\n').length;
    await until('every change to be in git', () => changed() === names.length, 300);
    const inGit = now() - started;
    for (const id of ids) {
      const result = await until(
        `the verdict on ${id}`,
        async () => {
          const { json } = await world.http('GET', `/api/v1/rollouts/${id}`);
          return json.finishedAt && json;
        },
        300,
      );
      expectResult(result, 'deployed');
    }
    const verified = now() - started;
    const pushes = git(repository, 'reflog', 'main').trim().split('\n').length;
    return [
      {
        work: `${names.length} rollouts at once into one repository, ${LATENCY} ms per git request`,
        measured: `${pushes} pushes; in git after ${duration(inGit)}, verified after ${duration(verified)}`,
        baseline: `${names.length} bare pushes in turn take ${duration(oneByOne)}`,
        target: atMost(10, pushes, ' pushes'),
      },
    ];
  });
