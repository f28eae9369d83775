// What `npm run histories` records. Each id becomes the name of a history's file.
import { appFiles, createApp, deployment, imageOf, sampleApp, untilHealthy } from './rig/apps.js';
import { appsInGitea, giteaLogin, pushEmptyImage } from './rig/forge-apps.js';
import type { Gitea } from './rig/gitea.js';
import { pushFiles, repoUrl, untilInGit } from './rig/repos.js';
import { pipelinesSetting, sampleService, stageNamed } from './rig/services.js';
import { until } from './rig/wait.js';
import { expectResult, type World } from './rig/world.js';

const REGISTRY = 'images.test';

/** They share one values file. */
const REGIONS = ['wide-eu', 'wide-us'];

const PIPELINES = [
  { name: 'standard', services: ['shop'], stages: [stageNamed('dev'), stageNamed('prod', { approval: {} })] },
  { name: 'regions', services: ['wide'], stages: [{ name: 'prod', apps: REGIONS }] },
  { name: 'brief', services: ['brief'], stages: [{ name: 'prod', apps: ['shop-prod'], approval: { timeout: '1s' } }] },
  { name: 'pinned', services: ['pinned'], pin: true, stages: [{ name: 'prod', apps: ['pinned'] }] },
];

/** Writes the configuration file. Returns the worker's settings for it. */
export function historiesConfig(gitea: Gitea): Record<string, string> {
  const repositories = [{ ...giteaLogin(gitea), forge: { type: 'gitea' } }];
  const registries = [{ ...giteaLogin(gitea), host: REGISTRY }];
  return { ...pipelinesSetting(PIPELINES, { repositories, registries }), GITEA_TOKEN: gitea.bot.token };
}

export async function playRollouts(world: World): Promise<void> {
  const app = await sampleApp(world.rig, { name: 'checkout' });
  const deploy = (id: string, tag: string, ...flags: string[]) =>
    world.deploy(app, tag, '--id', id, '--author', 'ci', ...flags);
  async function startAndAwaitCommit(id: string, tag: string): Promise<void> {
    await deploy(id, tag, '--detach');
    await untilInGit(world.rig, app, tag);
  }
  expectResult(await deploy('planned', 'v2', '--dry-run'), 'planned');
  expectResult(await deploy('soaked', 'v2', '--soak', '2s'), 'deployed');
  expectResult(await deploy('watched', 'v2', '--no-write'), 'deployed');
  expectResult(await deploy('rolled-back', 'v3-crash', '--rollback'), 'failed');
  await startAndAwaitCommit('superseded', 'v4-slow60');
  expectResult(await deploy('superseding', 'v5'), 'deployed');
  await startAndAwaitCommit('cancelled', 'v6-slow60');
  await world.cli('cancel', 'cancelled', '--rollback');
  expectResult(await world.result('status', 'cancelled', '--follow'), 'cancelled');
  expectResult(await world.result('rollback', app, '--id', 'restored', '--author', 'ci'), 'deployed');
  await world.result('deploy', 'nowhere', '--image', `${imageOf(app)}:v2`, '--id', 'refused', '--author', 'ci');
  await deploy('waiting-for-merge', 'v7', '--branch', 'deploy/v7', '--detach', '--timeout', '15m');
  // Only a ledger outage starts one of these; saving a finished rollout again changes nothing.
  const input = JSON.stringify(await world.result('status', 'soaked'));
  await world.temporal('workflow', 'execute', '--type', 'record', '--task-queue', 'slipway', '--input', input);
}

function releasesOf(world: World, service: string, image = imageOf(service)) {
  const release = (id: string, tag: string, ...flags: string[]) =>
    world.cli('release', service, '--image', `${image}:${tag}`, '--id', id, '--author', 'ci', ...flags);
  const untilShows = (id: string, text: string) =>
    until(`${id} to show ${text}`, async () => (await world.cli('status', id)).stdout.includes(text), 120);
  /** So that no history is saved under the name of something that it does not show. */
  async function expectEnd(id: string, status: string): Promise<void> {
    const { stdout, stderr } = await world.cli('status', id, '--follow');
    if (!stdout.startsWith(status)) throw new Error(`${id} was to end as ${status}: ${stdout}${stderr}`);
  }
  return { release, untilShows, expectEnd };
}

async function playApprovals(world: World): Promise<void> {
  await sampleService(world.rig, 'shop', ['dev', 'prod']);
  const { release, untilShows, expectEnd } = releasesOf(world, 'shop');
  const throughDev = (id: string, tag: string) => release(id, tag, '--until', 'dev');

  await release('planned-release', 'v2', '--dry-run');
  await releasesOf(world, 'brief', imageOf('shop')).release('expired', 'v2');
  await expectEnd('expired', 'cancelled (approval-expired)');
  await throughDev('overtaken', 'v3');
  await throughDev('released', 'v4');
  await expectEnd('overtaken', 'superseded');
  await world.cli('lock', 'shop-prod', '--reason', 'load test', '--author', 'on-call');
  await world.cli('approve', 'released', '--author', 'on-call');
  await untilShows('released', 'load test');
  await world.cli('unlock', 'shop-prod', '--author', 'on-call');
  await expectEnd('released', 'released');
  await throughDev('rejected', 'v5');
  await world.cli('reject', 'rejected', '--reason', 'not today', '--author', 'on-call');
  await expectEnd('rejected', 'rejected');
  await throughDev('withdrawn', 'v6');
  await world.cli('rollback', 'shop-dev', '--id', 'withdrawing', '--author', 'ci');
  await expectEnd('withdrawn', 'cancelled (withdrawn)');
  await release('hotfix-cancelled', 'v7', '--skip', 'dev', '--break-glass', 'outage', '--detach');
  await untilShows('hotfix-cancelled', 'awaiting-approval');
  await world.cli('cancel', 'hotfix-cancelled', '--author', 'on-call');
  await expectEnd('hotfix-cancelled', 'cancelled');
  await throughDev('awaiting-approval', 'v8');
  await untilShows('awaiting-approval', '0 of 1 approvals');
}

async function playRegions(world: World): Promise<void> {
  const { rig } = world;
  const template = deployment('"{{ .Release.Name }}"', '"{{ .Values.image.repository }}:{{ .Values.image.tag }}"', 1);
  pushFiles(rig, 'wide', { ...appFiles('wide'), 'apps/wide/templates/deployment.yaml': template });
  const source = { repoURL: repoUrl(rig, 'wide'), path: 'apps/wide', targetRevision: 'main' };
  for (const app of REGIONS) await createApp(rig, app, { spec: { source } });
  for (const app of REGIONS) await untilHealthy(rig, app, { seconds: 240 });
  const { release, untilShows, expectEnd } = releasesOf(world, 'wide');

  await release('failed', 'v2-crash');
  await expectEnd('failed', 'failed (crash-loop)');
  await release('cancelled-in-a-stage', 'v3-slow600', '--detach');
  await untilInGit(rig, 'wide', 'v3-slow600');
  await release('next-in-turn', 'v4', '--detach');
  await untilShows('next-in-turn', 'runs in prod');
  await world.cli('cancel', 'cancelled-in-a-stage', '--rollback', '--author', 'on-call');
  await expectEnd('cancelled-in-a-stage', 'cancelled');
  await expectEnd('next-in-turn', 'released');
  const flags = ['--break-glass', 'outage', '--id', 'shared-file-restored', '--author', 'on-call'];
  expectResult(await world.result('rollback', 'wide-eu', ...flags), 'deployed');
  await untilInGit(rig, 'wide', 'tag: v1');
}

export async function playReleases(world: World): Promise<void> {
  await Promise.all([playApprovals(world), playRegions(world)]);
}

export async function playPinned(world: World, gitea: Gitea): Promise<void> {
  const image = `${REGISTRY}/${gitea.organization}/pinned`;
  const files = { 'apps/pinned/values.yaml': `image:\n  repository: ${image}\n  tag: v1\n` };
  await sampleApp(world.rig, { name: 'pinned', files });
  for (const tag of ['v2', 'v3']) await pushEmptyImage(gitea, 'pinned', tag);

  const flags = ['--image', `${image}:v2`, '--pin', '--id', 'pinned', '--author', 'ci'];
  expectResult(await world.result('deploy', 'pinned', ...flags), 'deployed');
  const { release, expectEnd } = releasesOf(world, 'pinned', image);
  await release('pinned-release', 'v3');
  await expectEnd('pinned-release', 'released');
}

export async function playPullRequests(world: World, gitea: Gitea): Promise<void> {
  const app = 'reviewed';
  await appsInGitea(world.rig, gitea, [app]);
  expectResult(
    await world.deploy(app, 'v2', '--id', 'merged', '--author', 'ci', '--pull-request', 'merge'),
    'deployed',
  );
  await world.deploy(app, 'v3', '--id', 'awaiting-merge', '--author', 'ci', '--pull-request', 'wait', '--detach');
  await until('the pull request', async () => (await world.result('status', 'awaiting-merge')).pullRequest?.number);
}
