// One app whose branch on a real Gitea takes only pull requests, with the real activities and scripted verdicts.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { cancelled } from '@temporalio/activity';
import { createAdmissionActivities } from '../../../src/activities/admit.js';
import { createRollbackActivities } from '../../../src/activities/choose-rollback.js';
import { withHeartbeat } from '../../../src/activities/heartbeat.js';
import { createPullRequestActivities } from '../../../src/activities/pull-request/index.js';
import { createStatusActivities } from '../../../src/activities/record-status.js';
import { createSupersessionActivities } from '../../../src/activities/supersede.js';
import { createGitActivities } from '../../../src/activities/write-images.js';
import { createChecks } from '../../../src/checks/checks.js';
import { describeRollout } from '../../../src/client/describe.js';
import { createRepositories } from '../../../src/git/repositories.js';
import { createRegistries } from '../../../src/registry/registries.js';
import { sharedGitea } from '../../support/gitea.js';
import { scratchDir, stoppable, until } from '../../support/index.js';
import { recordingLog } from '../../support/samples.js';
import { connect, entryOf } from '../forge/fixture.js';
import { ledgerAt } from '../ledger/databases.js';
import { APP, DEFAULTS, RUNBOOK_ACTIVITIES, verdict } from './scripted-worker.js';

export const MANIFEST = 'web/deployment.yaml';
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

const REAL =
  `admit claimImages planUpdate updateGit findCommit supersede chooseUndo openPullRequest awaitMerge readMerge
  closePullRequest removePullRequest setVerdictStatus commentVerdict`.split(/\s+/);

export const ACTIVITIES = {
  ...RUNBOOK_ACTIVITIES,
  ...Object.fromEntries(REAL.map((name) => [name, () => assert.fail(`${name} is not scripted`)])),
};

/** Heartbeats until `promise` resolves or the activity is cancelled. */
export const waitFor = (promise) => withHeartbeat(() => Promise.race([promise, cancelled()]), 50);

export async function reviewedApp(temporal, { mode = 'merge', hasForge = true } = {}) {
  const gitea = await sharedGitea();
  const repository = await gitea.createRepository('web', { [MANIFEST]: manifestWith('web:1') });
  await repository.protect();
  const entry = entryOf({ url: repository.url, forge: { type: 'gitea' } });
  const { credentials, forges } = connect([hasForge ? entry : { ...entry, forge: undefined }], {
    TOKEN: gitea.bot.token,
  });
  const log = recordingLog();
  const committer = { name: 'slipway', email: 'slipway@example.com' };
  const repositories = createRepositories({ directory: scratchDir('mirrors'), credentials, committer, log });
  stoppable(() => repositories.close());

  const app = {
    metadata: { ...APP.metadata, annotations: { ...APP.metadata.annotations, 'slipway/pull-request': mode } },
    spec: { source: { repoURL: repository.url, path: 'web', targetRevision: 'main' } },
  };
  const followers = new Set<(snapshot: object) => void>();
  let view = { app, workloads: [] };
  const argo = {
    application: async () => app,
    applications: async () => [app],
    view: async () => view,
    signingRules: async () => ({}),
    whyUnavailable: () => undefined,
    follow: (_, listener) => (
      followers.add(listener),
      listener({ kind: 'seen', view }),
      () => followers.delete(listener)
    ),
  };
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
    registries: createRegistries(() => [], log),
    checks: createChecks(() => [], log),
    config: { current: () => ({ temporalUiUrl: 'https://temporal.example.com', pipelines: [] }) },
    pipelines: () => [],
    log,
    onSaved() {},
  };
  const status = createStatusActivities(dependencies);
  const real = {
    ...status,
    ...createAdmissionActivities(dependencies),
    ...createSupersessionActivities({ ...dependencies, saveStatus: status.saveStatus }),
    ...createGitActivities(dependencies),
    ...createRollbackActivities(dependencies),
    ...createPullRequestActivities(dependencies),
  };

  async function deploy(image, request = {}, script = {}) {
    const watches = [];
    const { judge = () => DEPLOYED, ...activities } = script;
    const awaitVerdict = async (watch) => (watches.push(watch), verdict(await judge(watch.expectation.images[0])));
    const input = { app: 'web', images: [image], ...request };
    const rollout = await temporal.start('rollout', randomUUID(), input, { ...real, awaitVerdict, ...activities });
    const shown = async () => (await describeRollout(temporal.client, rollout.id)).result;
    async function untilShown(what, read) {
      const isDue = (result) => result.status !== 'running' || read(result);
      const result = await until(what, () => shown().then((one) => isDue(one) && one)).catch(shown);
      return read(result) || assert.fail(`It shows no ${what}, after ${rollout.calls}: ${JSON.stringify(result)}`);
    }
    return {
      ...rollout,
      watches,
      untilShown,
      opened: (field = 'pullRequest') => untilShown(field, (result) => result[field]),
      untilWaitingFor: (pattern) => untilShown(`${pattern}`, ({ waitingFor }) => pattern.test(waitingFor)),
    };
  }

  return {
    gitea,
    repository,
    repositories,
    ledger,
    real,
    deploy,
    imageInGit: async () => /image: (\S+)/.exec(await repository.file(MANIFEST))[1],
    pull: (number) => repository.api('GET', `/pulls/${number}`),
    untilTidy: () =>
      until(
        'only main',
        async () => (await repository.branches()).length === 1 && (await repository.pullRequests()).length === 0,
        60,
      ),
    /** Argo CD has compared `revision`, and finds the app in this health. */
    showInArgo(revision, health) {
      view = { app: { ...app, status: { sync: { revision }, health: { status: health } } }, workloads: [] };
      for (const listener of followers) listener({ kind: 'seen', view });
    },
  };
}
