import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sampleApp } from '../rig/apps.js';
import { bareRepo, git } from '../rig/repos.js';
import type { Rig } from '../rig/rig.js';
import type { World } from '../rig/world.js';
import { type Benchmark, formatCount, inNewWorld, median, now, ratio, series, timeDeploy } from './measure.js';

function createHistory(rig: Rig, repo: string, commits: number, files: number): void {
  const data = (text: string): string => `data ${text.length}\n${text}\n`;
  const stream = Array.from({ length: commits }, (_, index) => {
    const file = index % files;
    return (
      `commit refs/heads/main\ncommitter rig <rig@example.com> ${1.6e9 + index} +0000\n${data(`Change ${index}`)}` +
      `M 644 inline other/${file % 100}/${file}.txt\n${data(`setting: ${index}\n`.repeat(40))}\n`
    );
  });
  const bare = bareRepo(rig, repo);
  git(rig.git.root, 'init', '-q', '--bare', '-b', 'main', bare);
  execFileSync('git', ['fast-import', '--quiet'], { cwd: bare, input: stream.join('') });
  git(bare, 'repack', '-adq');
  // The common git hosts allow partial clones too.
  git(bare, 'config', 'uploadpack.allowFilter', 'true');
}

/** The times until the commit is on the server, and until the verdict. The second includes Argo CD's own fetch and checkout. */
async function timeSteps(world: World, name: string, tag: string): Promise<{ commit: number; verdict: number }> {
  const tip = (): string => readFileSync(`${bareRepo(world.rig, name)}/refs/heads/main`, 'utf8');
  const [base, started] = [tip(), now()];
  async function timeCommit(): Promise<number> {
    while (tip() === base) await sleep(10);
    return now() - started;
  }
  const [commit, verdict] = await Promise.all([timeCommit(), timeDeploy(world, name, tag)]);
  return { commit, verdict };
}

export const largeRepository: Benchmark = (sized) =>
  inNewWorld(async (world) => {
    const [commits, files] = [sized(20_000), sized(10_000)];
    createHistory(world.rig, 'large', commits, files);
    await Promise.all(['large', 'tiny', 'first'].map((name) => sampleApp(world.rig, { name })));
    // A worker's first rollout is slower in any repository.
    await timeDeploy(world, 'first', 'v2');
    const rounds = await series(1 + sized(7), async (round) => ({
      large: await timeSteps(world, 'large', `t${round}`),
      tiny: await timeSteps(world, 'tiny', `t${round}`),
    }));

    const where = `in a repository with ${formatCount(commits)} commits and ${formatCount(files)} files`;
    const cases = [
      ['A warm deploy', rounds.slice(1), 1.5],
      ['The first, cold deploy', rounds.slice(0, 1), 3],
    ] as const;
    return cases.flatMap(([work, taken, limit]) =>
      (['commit', 'verdict'] as const).map((step) => {
        const seconds = (size: 'large' | 'tiny'): number => median(taken.map((round) => round[size][step]));
        return ratio(`${work} ${where}, to its ${step}`, seconds('large'), seconds('tiny'), 'in a tiny one', limit);
      }),
    );
  });
