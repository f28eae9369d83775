// Reads what happened from git, the cluster and the disk, without the product's help.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import { bareRepo, git } from '../rig/repos.js';
import type { Rig } from '../rig/rig.js';
import type { Commit } from './invariants.js';

/** What a commit changed, against its first parent. */
export function changesOf(bare: string, id: string): Pick<Commit, 'changes' | 'tag'> {
  const diff = git(bare, 'diff', '--numstat', '--patch', `${id}^`, id);
  return { changes: diff.match(/^\d+\t\d+\t.*$/gm) ?? [], tag: /^\+ +image: .*:(.*)$/m.exec(diff)?.[1] ?? '' };
}

export function commitsOf(rig: Rig, repo: string): Commit[] {
  const bare = bareRepo(rig, repo);
  const trailer = (key: string): string => `%(trailers:key=Slipway-${key},valueonly,separator=%x2C)`;
  const log = git(bare, 'log', '--reverse', `--format=%H ${trailer('Rollout')} ${trailer('Step')}`, 'main');
  return log.split('\n').flatMap((line) => {
    const [id = '', rollout, step = ''] = line.split(' ');
    return rollout ? { id, rollout, step, ...changesOf(bare, id) } : [];
  });
}

/** Returns a set that, from now on, gains `APP TAG` for each tag that a pod of an app is ready with. */
export function recordReadyTags({ kube }: Rig): Set<string> {
  const tags = new Set<string>();
  async function watch(): Promise<void> {
    for await (const { object } of kube.watch<V1Pod>('/api/v1/namespaces/default/pods?resourceVersion=0')) {
      for (const { ready, image } of object.status?.containerStatuses ?? [])
        if (ready) tags.add(`${object.metadata?.labels?.app} ${image.replace(/.*:/, '')}`);
    }
  }
  void (async () => {
    // The API server may drop the watch after a stall.
    for (; ; await sleep(100)) await watch().catch(() => {});
  })();
  return tags;
}

/** Path and content of every file under `folder`. */
export function filesUnder(folder: string): [string, string][] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile())
    .map((path) => [path, readFileSync(path, 'latin1')]);
}
