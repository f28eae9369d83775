import { randomBytes } from 'node:crypto';
import { appFiles } from '../rig/apps.js';
import { alternate, type Benchmark, type Figure, formatCount, ratio, timed } from './measure.js';
import { createRepository, withGitServer, withWriter } from './write-path.js';

const MEGABYTE = 1024 * 1024;

/** Random, so that git cannot compress them to nothing, and named like manifests, so that no name gives them away. */
function randomFiles(count: number, bytes: number): Record<string, string> {
  const text = (): string => randomBytes(Math.ceil((bytes / count) * 0.75)).toString('base64');
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`other/${index % 100}/${index}.yaml`, text()]),
  );
}

export const unrelatedFiles: Benchmark = (sized) =>
  withGitServer(async (server) => {
    const firstWrite = (repo: string, tag: string): Promise<number> =>
      withWriter(server, repo, [repo], ({ write }) => timed(() => write(repo, tag)));
    createRepository(server, 'tiny', appFiles('tiny'));
    // A process's first write is slower in any repository.
    await firstWrite('tiny', 'first');

    const megabytes = sized(100);
    const figures: Figure[] = [];
    for (const count of [sized(100), sized(20_000)]) {
      const repo = `files-${count}`;
      createRepository(server, repo, { ...appFiles(repo), ...randomFiles(count, megabytes * MEGABYTE) });
      const [large, tiny] = await alternate(
        3,
        (round) => firstWrite(repo, `t${round}`),
        (round) => firstWrite('tiny', `t${count}-${round}`),
      );
      const work = `The first write to a repository with ${megabytes} MB in ${formatCount(count)} unrelated files`;
      figures.push(ratio(work, large, tiny, 'in a tiny one', 3));
    }
    return figures;
  });
