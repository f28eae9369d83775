// Reads what happened from git, the cluster and the disk, without the product's help.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import { bareRepo, git } from '../rig/repos.js';
import type { Rig } from '../rig/rig.js';
import type { Commit } from './invariants.js';

export function commitsOf(rig: Rig, repo: string): Commit[] {
  const bare = bareRepo(rig, repo);
  const trailer = (key: string): string => `%(trailers:key=Slipway-${key},valueonly,separator=%x2C)`;
  const log = git(
    bare,
    'log',
    '--reverse',
    '--numstat',
    `--format=%x00%H ${trailer('Rollout')} ${trailer('Step')}`,
    'main',
  );
  return log.split('\0').flatMap((entry) => {
    const [heading = '', ...changes] = entry.split('\n').filter(Boolean);
    const [id = '', rollout, step = ''] = heading.split(' ');
    if (!rollout) return [];
    const tag = /^\+ +image: .*:(.*)$/m.exec(git(bare, 'show', '--format=', id))?.[1] ?? '';
    return { id, rollout, step, changes, tag };
  });
}

/** Returns a set that, from now on, gains each tag that a pod is ready with. */
export function recordReadyTags({ kube }: Rig): Set<string> {
  const tags = new Set<string>();
  async function watch(): Promise<void> {
    for await (const { object } of kube.watch<V1Pod>('/api/v1/namespaces/default/pods?resourceVersion=0')) {
      for (const { ready, image } of object.status?.containerStatuses ?? [])
        if (ready) tags.add(image.replace(/.*:/, ''));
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
