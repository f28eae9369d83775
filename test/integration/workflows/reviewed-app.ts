// Apps whose branch on a real Gitea takes only pull requests, with the real activities and scripted verdicts.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { cancelled } from '@temporalio/activity';
import { createAdmissionActivities } from '../../../src/activities/admit.js';
import { createRollbackActivities } from '../../../src/activities/choose-rollback.js';
import { withHeartbeat } from '../../../src/activities/heartbeat.js';
import { createRegistryActivities } from '../../../src/activities/look-up-images.js';
import { createNotifyActivities } from '../../../src/activities/notify.js';
import { createPullRequestActivities } from '../../../src/activities/pull-request/index.js';
import { createStatusActivities } from '../../../src/activities/record-status.js';
import { createReleaseActivities } from '../../../src/activities/release/index.js';
import { createSupersessionActivities } from '../../../src/activities/supersede.js';
import { createGitActivities } from '../../../src/activities/write-images.js';
import { createChecks } from '../../../src/checks/checks.js';
import { describeRollout } from '../../../src/client/describe.js';
import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import { createRepositories } from '../../../src/git/repositories.js';
import { createNotifier } from '../../../src/notify/notifier.js';
import { createRegistries } from '../../../src/registry/registries.js';
import { sharedGitea } from '../../support/gitea.js';
import { scratchDir, stoppable, uniqueName, until } from '../../support/index.js';
import { recordingLog } from '../../support/samples.js';
import { connect, entryOf } from '../forge/fixture.js';
import { ledgerAt } from '../ledger/databases.js';
import { APP, DEFAULTS, RUNBOOK_ACTIVITIES, verdict } from './scripted-worker.js';

export const MANIFEST = 'web/deployment.yaml';
export const PAGE = 'https://slipway.example.com';
export const DEPLOYED = { status: 'deployed' };

export const manifestWith = (image, name = 'web') => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  template:
    spec:
      containers:
        - name: web
          image: ${image}
`;

function createActivities(dependencies) {
  const status = createStatusActivities(dependencies);
  return {
    ...status,
    ...createAdmissionActivities(dependencies),
    ...createSupersessionActivities({ ...dependencies, saveStatus: status.saveStatus }),
    ...createGitActivities(dependencies),
    ...createRollbackActivities(dependencies),
    ...createPullRequestActivities(dependencies),
    ...createRegistryActivities(dependencies),
    ...createReleaseActivities(dependencies),
    ...createNotifyActivities(dependencies),
  };
}

const REAL = Object.keys(createActivities({}));

export const ACTIVITIES = {
  ...RUNBOOK_ACTIVITIES,
  ...Object.fromEntries(REAL.map((name) => [name, () => assert.fail(`${name} is not scripted`)])),
};

/** Heartbeats until `promise` resolves or the activity is cancelled. */
export const waitFor = (promise) => withHeartbeat(() => Promise.race([promise, cancelled()]), 50);

/** `apps` gives each app's folder, `stages` and `registries` are as in the configuration file, and `notify` is for the notifier. */
export async function reviewedApp(temporal, options = {}) {
  const { mode = 'merge', hasForge = true, isProtected = true, image = 'web:1', apps = { web: 'web' } } = options;
  const { stages, registries, notify } = options;
  const gitea = await sharedGitea();
  const files = Object.values(apps).map((path) => [`${path}/deployment.yaml`, manifestWith(image)]);
  const repository = await gitea.createRepository('web', Object.fromEntries(files));
  if (isProtected) await repository.protect();
  const entry = entryOf({ url: repository.url, forge: { type: 'gitea' } });
  const { credentials, forges } = connect([hasForge ? entry : { ...entry, forge: undefined }], {
    TOKEN: gitea.bot.token,
  });
  const log = recordingLog();
  const committer = { name: 'slipway', email: 'slipway@example.com' };
  const repositories = createRepositories({ directory: scratchDir('mirrors'), credentials, committer, log });
  stoppable(() => repositories.close());

  const applications = Object.entries(apps).map(([name, path]) => ({
    metadata: {
      ...APP.metadata,
      name,
      annotations: { ...APP.metadata.annotations, ...(mode && { 'slipway/pull-request': mode }) },
    },
    spec: { source: { repoURL: repository.url, path, targetRevision: 'main' } },
  }));
  const appOf = (id) => applications.find(({ metadata }) => id === `argocd/${metadata.name}`);
  const followers = new Set<() => void>();
  let appStatus;
  const viewOf = (id) => ({ app: { ...appOf(id), status: appStatus }, workloads: [] });
  const argo = {
    application: async (id) => appOf(id),
    applications: async () => applications,
    view: async (id) => viewOf(id),
    signingRules: async () => ({}),
    version: async () => undefined,
    whyUnavailable: () => undefined,
    follow(id, listener) {
      const tell = () => listener({ kind: 'seen', view: viewOf(id) });
      followers.add(tell);
      tell();
      return () => followers.delete(tell);
    },
  };
  const service = uniqueName('shop');
  const file = { registries, pipelines: stages && [{ name: 'reviewed', services: [service], stages }] };
  const env = { TOKEN: gitea.bot.token, TEMPORAL_UI_URL: 'https://temporal.example.com', SLIPWAY_PUBLIC_URL: PAGE };
  const config = parseSettings(env, parseConfigFile('/slipway.yaml', JSON.stringify(file)));
  const notifier = createNotifier({ webhookEvents: [], ...notify }, log);
  const ledger = ledgerAt(scratchDir('ledger'));
  const dependencies = {
    argo: { for: () => argo, all: () => [argo] },
    argoNamespaces: () => 'argocd',
    repositories,
    forges,
    ledger,
    temporal: temporal.client,
    locks: () => ledger.locks(),
    defaults: DEFAULTS,
    registries: createRegistries(() => config.registries, log),
    checks: createChecks(() => [], log),
    config: { current: () => config },
    notifier,
    notifies: notifier.enabled,
    wakeReleases() {},
    log,
    onSaved() {},
  };
  const real = createActivities(dependencies);

  /** `judge` gets an image and its app, and gives the verdict. */
  async function start(type, input, { judge = (..._) => DEPLOYED, ...activities } = {}) {
    const watches = [];
    async function awaitVerdict(watch) {
      watches.push(watch);
      return verdict(await judge(watch.expectation.images[0], watch.expectation.app));
    }
    return { ...(await temporal.start(type, randomUUID(), input, { ...real, awaitVerdict, ...activities })), watches };
  }

  function following(id) {
    const shown = async () => (await describeRollout(temporal.client, id)).result;
    async function untilShown(what, read) {
      const isDue = (result) => result.status !== 'running' || read(result);
      const result = await until(what, () => shown().then((one) => isDue(one) && one)).catch(shown);
      return read(result) || assert.fail(`It shows no ${what}: ${JSON.stringify(result)}`);
    }
    return {
      untilShown,
      opened: (field = 'pullRequest') => untilShown(field, (result) => result[field]),
      untilWaitingFor: (pattern) => untilShown(`${pattern}`, ({ waitingFor }) => pattern.test(waitingFor)),
    };
  }

  async function startRollout(request, script = {}) {
    const rollout = await start('rollout', { app: 'web', ...request }, script);
    return { ...rollout, ...following(rollout.id) };
  }

  return {
    gitea,
    repository,
    repositories,
    ledger,
    real,
    forge: () => forges.for(repository.url),
    deploy: (image, request = {}, script = {}) => startRollout({ images: [image], ...request }, script),
    rollBack: (app = 'web') => startRollout({ app, restore: {} }),
    release: (image, script = {}) => start('release', { service, images: [image], author: 'ci' }, script),
    imageInGit: async (folder = 'web') => /image: (\S+)/.exec(await repository.file(`${folder}/deployment.yaml`))[1],
    pull: (number) => repository.api('GET', `/pulls/${number}`),
    untilTidy: () =>
      until(
        'only main',
        async () => (await repository.branches()).length === 1 && (await repository.pullRequests()).length === 0,
        60,
      ),
    /** Argo CD has compared `revision`, and finds the app in this health. */
    showInArgo(revision, health) {
      appStatus = { sync: { revision }, health: { status: health } };
      for (const tell of followers) tell();
    },
  };
}
