// `npm run soak -- [--seed N] [--seconds N] [--via kubernetes|api]`: deploys, by push and by pull request, and releases through faults, then checks the invariants.
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { connect, type RolloutResult } from '../../src/client.js';
import { monorepo } from '../rig/apps.js';
import { appsInGitea, giteaLogin } from '../rig/forge-apps.js';
import { setGitLatency } from '../rig/git-server.js';
import { type Gitea, startGitea } from '../rig/gitea.js';
import { runScript } from '../rig/lifetime.js';
import { startPostgres } from '../rig/postgres.js';
import { bareRepo, git } from '../rig/repos.js';
import { startRig } from '../rig/rig.js';
import { pipelinesSetting, sampleService, stagesWithApproval } from '../rig/services.js';
import { DEPLOY_TOKEN, type Transport, World } from '../rig/world.js';
import { commitsOf, filesUnder, recordReadyTags } from './evidence.js';
import { GIT_LATENCY_MS, inject, type Installation } from './faults.js';
import { violations } from './invariants.js';
import { playDeploy, pushFromOutside, TIMEOUT_SECONDS } from './load.js';
import { type Deploy, type Plan, planSoak, type Release, type Rollback } from './plan.js';
import { type Forge, readForge, review } from './pull-requests.js';
import { withRecords } from './records.js';
import { releaseViolations } from './release-invariants.js';
import { type PlayedRelease, playRelease, playRollback } from './release-load.js';

const REPOS = ['east', 'west'];
/** Each has a repository of its own name. */
const SERVICES = ['north', 'south'];
/** They share a protected branch in Gitea. */
const REVIEWED_APPS = ['reviewed-0', 'reviewed-1'];
const repoOf = (app: string): string => app.replace(/-\d+$/, '');

function readOptions(): { seed: number; seconds: number; via: Transport } {
  const text = (value: string) => ({ type: 'string', default: value }) as const;
  const { values } = parseArgs({
    options: { seed: text(`${randomInt(1e6)}`), seconds: text('300'), via: text('kubernetes') },
  });
  const { seed, seconds, via } = values;
  if (!/^\d{1,9}$/.test(seed) || !/^[1-9]\d{0,4}$/.test(seconds) || (via !== 'kubernetes' && via !== 'api')) {
    throw new Error('Usage: npm run soak -- [--seed N] [--seconds N] [--via kubernetes|api]');
  }
  return { seed: Number(seed), seconds: Number(seconds), via };
}

async function install(via: Transport, gitea: Gitea): Promise<Installation> {
  const [rig, postgres] = await Promise.all([startRig(), startPostgres()]);
  const stages = stagesWithApproval({ timeout: `${TIMEOUT_SECONDS}s` });
  const repositories = [{ ...giteaLogin(gitea), forge: { type: 'gitea' } }];
  const env = {
    SLIPWAY_DATABASE_URL: postgres.url,
    GITEA_TOKEN: gitea.bot.token,
    ...pipelinesSetting([{ name: 'soak', services: SERVICES, stages }], { repositories }),
  };
  const first = await World.create(rig, { via, env });
  const second = await World.create(rig, { via, env, namespace: first.namespace });
  return { rig, postgres, workers: await Promise.all([first.startWorker(), second.startWorker()]) };
}

async function play(installation: Installation, forge: Forge, plan: Plan) {
  const slipway = connect(installation.workers[0].clientEnv);
  const started = Date.now();
  const elapsed = (): number => (Date.now() - started) / 1000;
  const waitUntil = (at: number): Promise<void> => sleep(Math.max(0, at - elapsed()) * 1000);
  const log = (text: string): void => console.log(`${elapsed().toFixed(1).padStart(6)} s  ${text}`);

  async function deploy(planned: Deploy): Promise<[Deploy, RolloutResult]> {
    await waitUntil(planned.at);
    const result = await playDeploy(slipway, planned);
    log(
      `${planned.app} ${planned.tag}: ${result.status}${result.rollback ? `, rollback ${result.rollback.status}` : ''}`,
    );
    return [planned, result];
  }
  async function release(planned: Release): Promise<PlayedRelease> {
    await waitUntil(planned.at);
    const played = await playRelease(slipway, planned);
    const { status, stages } = played.result;
    log(`${planned.service} ${planned.tag}: ${status} (${stages.map((stage) => stage.status).join(', ')})`);
    return played;
  }
  async function rollBack(planned: Rollback): Promise<RolloutResult> {
    await waitUntil(planned.at);
    const result = await playRollback(slipway, planned);
    log(`${planned.app} rollback: ${result.status}`);
    return result;
  }
  async function injectFaults(): Promise<void> {
    for (const fault of plan.faults) {
      await waitUntil(fault.at);
      log(`FAULT ${fault.kind} for ${fault.seconds.toFixed(0)} s`);
      await inject(installation, fault);
    }
  }
  const pushes = plan.outsidePushes.map(({ at, app }, index) =>
    waitUntil(at).then(() => pushFromOutside(installation.rig, repoOf(app), `${index}`)),
  );
  const deployed = new AbortController();
  const [results, releases, outsideCommits, rollbacks] = await Promise.all([
    Promise.all(plan.deploys.map(deploy)).finally(() => deployed.abort()),
    Promise.all(plan.releases.map(release)),
    Promise.all(pushes),
    Promise.all(plan.rollbacks.map(rollBack)),
    review(forge, deployed.signal),
    injectFaults(),
  ]);
  return { results, releases, rollbacks, outsideCommits: outsideCommits.filter((commit) => commit !== undefined) };
}

function placesWithSecrets({ rig, postgres, workers }: Installation, { bot }: Gitea, forgeTexts: string[]): string[] {
  const { username, password } = rig.git;
  const secrets = [
    password,
    btoa(`${username}:${password}`),
    rig.argo.token,
    rig.kubernetes.token,
    DEPLOY_TOKEN,
    bot.token,
    btoa(`${bot.name}:${bot.token}`),
    new URL(postgres.url).password,
  ];
  const logs = [...REPOS, ...SERVICES].map(
    (repo) => [`the commits of ${repo}`, git(bareRepo(rig, repo), 'log', '-p', 'main')] as const,
  );
  return [...workers.flatMap(({ dir }) => filesUnder(dir)), ...logs, ['Gitea', forgeTexts.join()] as const]
    .filter(([, text]) => secrets.some((secret) => text.includes(secret)))
    .map(([place]) => place);
}

await runScript(async () => {
  const { seed, seconds, via } = readOptions();
  console.log(`Repeat this plan with: npm run soak -- --seed ${seed} --seconds ${seconds} --via ${via}`);
  const gitea = await startGitea();
  const installation = await install(via, gitea);
  const { rig, workers } = installation;
  const apps = (await Promise.all(REPOS.map((repo) => monorepo(rig, repo, 4)))).flat();
  await Promise.all(SERVICES.map((service) => sampleService(rig, service)));
  const forge = { gitea, repository: await appsInGitea(rig, gitea, REVIEWED_APPS) };
  await forge.repository.protect();
  const plan = planSoak(seed, seconds, apps, SERVICES, REVIEWED_APPS);
  const readyTags = recordReadyTags(rig);
  setGitLatency(rig, GIT_LATENCY_MS);

  const { results, releases: played, rollbacks, outsideCommits } = await play(installation, forge, plan);
  const { rollouts, releases } = await withRecords(workers[0], results, played);
  const { pullRequests, commits: merges, texts } = await readForge(forge);
  await Promise.all(workers.map((world) => world.killWorker('SIGTERM')));
  const history = REPOS.map((repo) => git(bareRepo(rig, repo), 'rev-list', 'main')).join('');
  const commits = [...REPOS.flatMap((repo) => commitsOf(rig, repo)), ...merges];
  const found = violations({
    rollouts,
    commits,
    pullRequests,
    readyTags,
    lostOutsideCommits: outsideCommits.filter((commit) => !history.includes(commit)),
    placesWithSecrets: placesWithSecrets(installation, gitea, texts),
  });
  found.push(
    ...releaseViolations({
      releases,
      rollbacks,
      readyTags,
      commits: SERVICES.flatMap((service) => commitsOf(rig, service)),
    }),
  );
  for (const violation of found) console.log(`VIOLATION ${violation}`);
  console.log(
    `Seed ${seed}: ${rollouts.length} rollouts, ${commits.length} commits, ${pullRequests.length} pull requests (${merges.length} merged), ` +
      `${releases.length} releases (${releases.filter(({ result }) => result.status === 'released').length} released), ` +
      `${plan.faults.length} faults, ${outsideCommits.length} outside pushes, ${found.length} violations.`,
  );
  return found.length === 0;
});
