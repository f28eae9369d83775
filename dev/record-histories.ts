// `npm run histories -- [FOLDER [PLAY…]]`: plays workflows, and saves the histories that later releases must still replay.
import { homedir, tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { temporalClient, temporalSettings } from '../src/client/temporal-connection.js';
import { version } from '../src/version.js';
import { prepareFleet, showFleet } from './demo/fleet.js';
import { newHistoryFolder } from './history-folder.js';
import { historiesConfig, playPinned, playPullRequests, playReleases, playRollouts } from './history-plays.js';
import { type Gitea, startGitea } from './rig/gitea.js';
import { runScript } from './rig/lifetime.js';
import { startRig } from './rig/rig.js';
import { DEPLOY_TOKEN, PROJECT_ROOT, World } from './rig/world.js';

const PLAYS: Record<string, (world: World, gitea: Gitea) => Promise<unknown>> = {
  rollouts: playRollouts,
  releases: playReleases,
  pinned: playPinned,
  'pull-requests': playPullRequests,
  syntheses: (world) => showFleet(world),
};

/** Blanks the fields that name the recording machine or its paths. */
const withoutHostDetails = (key: string, value: unknown): unknown =>
  /^(identity|stackTrace|name)$/.test(key) && typeof value === 'string' && /@|\n/.test(value) ? '' : value;

await runScript(async () => {
  const [folderName = version, ...named] = process.argv.slice(2);
  const plays = named.length > 0 ? named : Object.keys(PLAYS);
  if (plays.some((play) => !Object.hasOwn(PLAYS, play)))
    throw new Error(`Usage: npm run histories -- [FOLDER [${Object.keys(PLAYS).join('|')}]…]`);
  const folder = newHistoryFolder(resolve(PROJECT_ROOT, 'test/histories', folderName));
  const [rig, gitea] = await Promise.all([startRig(), startGitea()]);
  const fleet = plays.includes('syntheses') ? await prepareFleet(rig) : {};
  const world = await World.create(rig, { env: { ...fleet, ...historiesConfig(gitea) } });
  // The worker's own port answers 404, which is enough to have notifications started and tried.
  await world.startWorker({ SLIPWAY_WEBHOOK_URL: `${world.url}/nobody` });
  for (const play of plays) await PLAYS[play]?.(world, gitea);

  const secrets = [rig.git.password, rig.argo.token, rig.kubernetes.token, gitea.bot.token, DEPLOY_TOKEN];
  const paths = [PROJECT_ROOT, `${tmpdir()}/`, `${homedir()}/`];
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
    folder.save(name, { workflowId, history }, [...secrets, ...paths]);
  }
  console.log(`Saved ${[...saved].sort().join(', ')}.`);
  return true;
});
