// The real release workflow, its children and its ledger, on a real Temporal server. Only git and Argo CD are scripted.
import { activityInfo } from '@temporalio/activity';
import { NativeConnection, Worker } from '@temporalio/worker';
import { withTemporalFailures } from '../../../src/activities/failures.js';
import { createStatusActivities } from '../../../src/activities/record-status.js';
import { createReleaseActivities } from '../../../src/activities/release/index.js';
import { temporalClient, temporalSettings } from '../../../src/client/temporal-connection.js';
import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import { releaseWaker } from '../../../src/controllers/wake-releases.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { rolloutOptionsOf } from '../../../src/domain/rollout/admission.js';
import { locksInForce } from '../../../src/domain/rollout/locks.js';
import { registerSearchAttributes } from '../../../src/worker/search-attributes.js';
import { PROJECT_ROOT, scratchDir, temporalNamespace, until } from '../../support/index.js';
import { recordingLog } from '../../support/samples.js';
import { ledgerAt } from '../ledger/databases.js';
import { APP, DEFAULTS, verdict, written } from './scripted-worker.js';

export function useReleaseWorker(pipelines) {
  let worker, running, connection;
  const world = {
    client: undefined,
    ledger: undefined,
    services: undefined,
    wake: undefined,
    /** Each write, as `app image`. */
    writes: [],
    notices: [],
    /** Each result that a release has saved. */
    saves: [],
    /** Those of them that a local activity has saved. */
    localSaves: new Set(),
    /** What tags name in the registry. */
    digests: {},
    /** By `app image`: the rollout's verdict, in place of `deployed`. */
    verdicts: {},
    /** By app: runs before its next rollout is admitted. */
    beforeAdmission: {},
    /** The apps for which no rollback can be chosen now. */
    unavailable: new Set(),

    writesOf: (service) =>
      world.writes.filter((write) => write.startsWith(`argocd/${service}-`)).map((write) => write.slice(7)),

    async start(service, tag, fields = {}, workflowId = `${service}-${tag}`) {
      const args = [{ service, images: [`${service}:${tag}`], author: 'ci', ...fields }];
      const handle = await world.client.workflow.start('release', { workflowId, taskQueue: 'slipway', args });
      const memo = async () => (await handle.describe()).memo?.result;
      const stageOf = async (name) => (await memo())?.stages.find((stage) => stage.name === name);
      return {
        id: workflowId,
        handle,
        memo,
        stageOf,
        result: () => handle.result(),
        reach: (name, status) => until(`${name} to be ${status}`, async () => (await stageOf(name))?.status === status),
        decide: (action, actor) => handle.executeUpdate('decide', { args: [{ action, ...actor }] }),
      };
    },
  };

  before(async () => {
    const { address, namespace } = await temporalNamespace();
    const client = temporalClient(temporalSettings({ TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace }));
    const config = parseSettings({}, parseConfigFile('slipway.yaml', JSON.stringify({ pipelines })));
    const ledger = ledgerAt(scratchDir('releases'));
    const { saveRelease } = ledger;
    ledger.saveRelease = (release) => (world.saves.push(release), saveRelease(release));
    const locks = async () => locksInForce(await ledger.locks(), config.freeze, Date.now());
    const log = recordingLog();
    const services = { temporal: client, ledger, locks, log, argoNamespaces: config.argoNamespaces };
    Object.assign(world, { client, ledger, services, wake: releaseWaker(services) });

    const lookUp = async (image) =>
      world.digests[image] ? { kind: 'found', digest: world.digests[image] } : { kind: 'not-listed' };
    const dependencies = {
      ...services,
      config: { current: () => config },
      registries: { lookUp },
      defaults: DEFAULTS,
      wakeReleases: world.wake,
      searchable: await registerSearchAttributes(client),
    };
    const releaseActivities = createReleaseActivities({ ...dependencies, notifies: true });
    const activities = {
      ...releaseActivities,
      recordRelease(release, events) {
        if (activityInfo().isLocal) world.localSaves.add(release);
        return releaseActivities.recordRelease(release, events);
      },
      ...createStatusActivities({ ...dependencies, notifies: false, onSaved: () => undefined }),
      checkStages: async () => ({ stages: [], warnings: [] }),
      async chooseStageRollbacks(rollouts) {
        const available = rollouts.filter(({ app }) => !world.unavailable.has(app));
        if (available.length === 0) throw new Outage('argo-unreachable', 'It is down.');
        const rollbacks = available.map(({ app, images }) => ({ app, from: images, to: ['old:1'] }));
        return { kind: available.length < rollouts.length ? 'some' : 'all', rollbacks, warnings: [] };
      },
      async admit(request) {
        await world.beforeAdmission[request.app]?.(request);
        return {
          terms: rolloutOptionsOf(
            request,
            { ...APP, metadata: { ...APP.metadata, name: request.app.slice(7) } },
            await locks(),
            DEFAULTS,
          ),
        };
      },
      recordBaseline: async () => ({}),
      claimImages: async () => ({ older: [] }),
      async updateGit({ rollout, images }) {
        world.writes.push(`${rollout.app} ${images}`);
        return written('c');
      },
      async awaitVerdict({ expectation: { app, images } }) {
        return verdict((await world.verdicts[`${app.slice(7)} ${images}`]?.()) ?? { status: 'deployed' });
      },
      channelsFor: async () => ['webhook'],
      deliverNotices: async (_, notices) => void world.notices.push(...notices),
    };
    connection = await NativeConnection.connect({ address });
    worker = await Worker.create({
      connection,
      namespace,
      taskQueue: 'slipway',
      maxHeartbeatThrottleInterval: '50ms',
      workflowBundle: { codePath: `${PROJECT_ROOT}dist/workflows.bundle.js` },
      activities: withTemporalFailures(activities, log),
    });
    running = worker.run();
  });

  after(async () => {
    worker.shutdown();
    await running;
    await Promise.all([connection.close(), world.client.connection.close()]);
  });

  return world;
}
