// `npm run histories [-- FOLDER]`: plays every type of workflow, and saves the histories that later releases must still replay.
import { resolve } from 'node:path';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { temporalClient, temporalSettings } from '../src/client/temporal-connection.js';
import { version } from '../src/version.js';
import { prepareFleet, showFleet } from './demo/fleet.js';
import { newHistoryFolder } from './history-folder.js';
import { historiesConfig, playPullRequest, playReleases } from './history-plays.js';
import { imageOf, sampleApp } from './rig/apps.js';
import { startGitea } from './rig/gitea.js';
import { runScript } from './rig/lifetime.js';
import { untilInGit } from './rig/repos.js';
import { startRig } from './rig/rig.js';
import { PROJECT_ROOT, World } from './rig/world.js';

/** Each rollout's id becomes the name of its history's file. */
async function playRollouts(world: World): Promise<void> {
  const app = await sampleApp(world.rig, { name: 'checkout' });
  const deploy = (id: string, tag: string, ...flags: string[]) =>
    world.deploy(app, tag, '--id', id, '--author', 'ci', ...flags);
  async function startAndAwaitCommit(id: string, tag: string): Promise<void> {
    await deploy(id, tag, '--detach');
    await untilInGit(world.rig, app, tag);
  }
  await deploy('planned', 'v2', '--dry-run');
  await deploy('soaked', 'v2', '--soak', '2s');
  await deploy('watched', 'v2', '--no-write');
  await deploy('rolled-back', 'v3-crash', '--rollback');
  await startAndAwaitCommit('superseded', 'v4-slow60');
  await deploy('superseding', 'v5');
  await startAndAwaitCommit('cancelled', 'v6-slow60');
  await world.cli('cancel', 'cancelled', '--rollback');
  await world.result('status', 'cancelled', '--follow');
  await world.result('rollback', app, '--id', 'restored', '--author', 'ci');
  await world.result('deploy', 'nowhere', '--image', `${imageOf(app)}:v2`, '--id', 'refused', '--author', 'ci');
  await deploy('waiting-for-merge', 'v7', '--branch', 'deploy/v7', '--detach', '--timeout', '15m');
  // Only a ledger outage starts one of these; saving a finished rollout again changes nothing.
  const input = JSON.stringify(await world.result('status', 'soaked'));
  await world.temporal('workflow', 'execute', '--type', 'record', '--task-queue', 'slipway', '--input', input);
}

/** Blanks the fields that name the recording machine or its paths. */
const withoutHostDetails = (key: string, value: unknown): unknown =>
  /^(identity|stackTrace|name)$/.test(key) && typeof value === 'string' && /@|\n/.test(value) ? '' : value;

await runScript(async () => {
  const folder = newHistoryFolder(resolve(PROJECT_ROOT, 'test/histories', process.argv[2] ?? version));
  const [rig, gitea] = await Promise.all([startRig(), startGitea()]);
  // The worker's own port answers 404, which is enough to have notifications started and tried.
  const world = await World.create(rig, { env: { ...(await prepareFleet(rig)), ...historiesConfig(gitea) } });
  await world.startWorker({ SLIPWAY_WEBHOOK_URL: `${world.url}/nobody` });
  await playRollouts(world);
  await playReleases(world);
  await playPullRequest(world, gitea);
  await showFleet(world);

  const client = temporalClient(temporalSettings(world.clientEnv));
  const saved = new Set<string>();
  for await (const { type, workflowId, runId } of client.workflow.list()) {
    // A release's rollouts have ids that end in a random part.
    const name = ['rollout', 'release'].includes(type) ? `${type}-${workflowId.replace(/\.\w+$/, '')}` : type;
    if (saved.has(name)) continue;
    saved.add(name);
    const history: unknown = JSON.parse(
      historyToJSON(await client.workflow.getHandle(workflowId, runId).fetchHistory()),
      withoutHostDetails,
    );
    folder.save(name, { workflowId, history });
  }
  console.log(`Saved ${[...saved].sort().join(', ')}.`);
  return true;
});
