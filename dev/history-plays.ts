// The releases and the pull request that `npm run histories` records. Each id becomes the name of a history's file.
import { writeFileSync } from 'node:fs';
import { appFiles, createApp, imageOf, sampleApp, untilHealthy } from './rig/apps.js';
import type { Gitea } from './rig/gitea.js';
import { scratchDir } from './rig/lifetime.js';
import { until } from './rig/wait.js';
import type { World } from './rig/world.js';

const SERVICE = 'shop';

/** Writes the configuration file. Returns the worker's settings for it. */
export function historiesConfig(gitea: Gitea): Record<string, string> {
  const path = `${scratchDir('config')}/slipway.yaml`;
  const stages = [
    { name: 'dev', apps: ['${service}-dev'] },
    { name: 'prod', apps: ['${service}-prod'], approval: { count: 1 } },
  ];
  const login = { username: gitea.bot.name, password: { env: 'GITEA_TOKEN' } };
  const repositories = [{ url: gitea.url, ...login, forge: { type: 'gitea' } }];
  writeFileSync(path, JSON.stringify({ repositories, pipelines: [{ name: 'standard', services: [SERVICE], stages }] }));
  return { SLIPWAY_CONFIG: path, GITEA_TOKEN: gitea.bot.token };
}

export async function playReleases(world: World): Promise<void> {
  for (const name of [`${SERVICE}-dev`, `${SERVICE}-prod`]) {
    const values = `image:\n  repository: ${imageOf(SERVICE)}\n  tag: v1\n`;
    await sampleApp(world.rig, { name, files: { [`apps/${name}/values.yaml`]: values } });
  }
  const release = (id: string, tag: string, ...flags: string[]) =>
    world.cli('release', SERVICE, '--image', `${imageOf(SERVICE)}:${tag}`, '--id', id, '--author', 'ci', ...flags);
  const follow = (id: string) => world.cli('status', id, '--follow');
  const approve = (id: string) => world.cli('approve', id, '--author', 'on-call');
  const throughDev = (id: string, tag: string) => release(id, tag, '--until', 'dev');

  await release('planned-release', 'v2', '--dry-run');
  await release('failed', 'v2-crash');
  await throughDev('overtaken', 'v3');
  await throughDev('released', 'v4');
  await world.cli('lock', `${SERVICE}-prod`, '--reason', 'load test');
  await approve('released');
  await until('the release to wait for the lock', async () =>
    (await world.cli('status', 'released', '--json')).stdout.includes('load test'),
  );
  await world.cli('unlock', `${SERVICE}-prod`);
  await follow('released');
  await throughDev('rejected', 'v5');
  await world.cli('reject', 'rejected', '--reason', 'not today', '--author', 'on-call');
  await throughDev('withdrawn', 'v6');
  await world.cli('rollback', `${SERVICE}-dev`, '--id', 'withdrawing', '--author', 'ci');
  await follow('withdrawn');
  await release('stopped', 'v7', '--skip', 'dev', '--break-glass', 'outage', '--detach');
  await world.cli('cancel', 'stopped', '--author', 'on-call');
  await follow('stopped');
  await throughDev('awaiting-approval', 'v8');
}

export async function playPullRequest(world: World, gitea: Gitea): Promise<void> {
  const { rig } = world;
  const app = 'reviewed';
  const repository = await gitea.createRepository(app, appFiles(app));
  await rig.kube.create('/api/v1/namespaces/argocd/secrets', {
    metadata: { name: 'gitea', labels: { 'argocd.argoproj.io/secret-type': 'repository' } },
    stringData: { url: repository.url, username: gitea.bot.name, password: gitea.bot.token },
  });
  const source = { repoURL: repository.url, path: `apps/${app}`, targetRevision: 'main' };
  await createApp(rig, app, { spec: { source } });
  await untilHealthy(rig, app);

  await world.deploy(app, 'v2', '--id', 'merged', '--author', 'ci', '--pull-request', 'merge');
  await world.deploy(app, 'v3', '--id', 'awaiting-merge', '--author', 'ci', '--pull-request', 'wait', '--detach');
  await until('the pull request', async () => (await world.result('status', 'awaiting-merge')).pullRequest?.number);
}
