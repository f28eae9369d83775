import assert from 'node:assert/strict';
import type { ArgoCd } from '../../../src/argo/types.js';
import { appId } from '../../../src/domain/common/app-id.js';
import { type AppView, templateImages } from '../../../src/domain/common/cluster.js';
import {
  appFiles,
  appsPath,
  concurrently,
  createApp,
  deployment,
  imageOf,
  pushFiles,
  type Rig,
  sampleApp,
  sharedRig,
  uniqueName,
  until,
} from '../../support/index.js';
import { FaultyProxy, refuse } from '../../support/proxy.js';
import { installKind, newAccount } from '../kube/access.js';
import { connect, outline, Recorder, type Transport } from './recorder.js';

const TRANSPORTS: Transport[] = ['kubernetes', 'api'];
const OUTAGE = { name: 'Outage', code: 'argo-unreachable' };

const podSpec = (image: string, more = {}) => ({ containers: [{ name: 'app', image }], ...more });
const manifest = (apiVersion: string, kind: string, name: string, spec: object, annotations = {}): string =>
  JSON.stringify({ apiVersion, kind, metadata: { name, annotations }, spec });
const hookJob = (name: string, image: string): string =>
  manifest(
    'batch/v1',
    'Job',
    name,
    { template: { spec: podSpec(image, { restartPolicy: 'Never' }) } },
    { 'argocd.argoproj.io/hook': 'PreSync' },
  );
const phaseOf = ({ app }: AppView) => app.status?.operationState?.phase;

describe('Argo CD', () => {
  let rig: Rig;
  let shared: Record<Transport, ArgoCd>;
  /** An app that no case changes, but for its labels. */
  let steady: string;

  before(async function () {
    this.timeout(300_000);
    rig = await sharedRig();
    await installKind(rig, 'argoproj.io', 'Rollout');
    shared = { kubernetes: connect(rig, 'kubernetes'), api: connect(rig, 'api') };
    steady = await sampleApp(rig, { kind: 'plain' });
  });
  after(() => Promise.all(TRANSPORTS.map((transport) => shared[transport].stop())));

  const onBoth = (check: (argo: ArgoCd) => Promise<unknown>) =>
    Promise.all(TRANSPORTS.map((each) => check(shared[each])));
  const forEach = (title: string, play: (transport: Transport) => Promise<void>) =>
    Object.fromEntries(TRANSPORTS.map((transport) => [`${title} (${transport})`, () => play(transport)]));

  /** Labels the steady app, and returns a check for that. */
  async function mark(): Promise<(view: AppView) => unknown> {
    const label = uniqueName('mark');
    await rig.kube.patch(`${appsPath()}/${steady}`, { metadata: { labels: { [label]: 'x' } } });
    return ({ app }) => app.metadata.labels?.[label];
  }

  async function project(spec: object): Promise<string> {
    const name = uniqueName('project');
    await rig.kube.create('/apis/argoproj.io/v1alpha1/namespaces/argocd/appprojects', {
      ...{ apiVersion: 'argoproj.io/v1alpha1', kind: 'AppProject', metadata: { name } },
      spec: { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }], ...spec },
    });
    return name;
  }

  /** An Application that waits for a sync. */
  async function unsyncedApp(spec = {}, files = (name: string) => appFiles(name, 'plain')): Promise<string> {
    const name = uniqueName();
    pushFiles(rig, name, files(name));
    await createApp(rig, name, { spec: { syncPolicy: {}, ...spec } });
    return name;
  }

  concurrently(
    {
      ...forEach('a frozen server is unavailable to followers, who catch up after it', async (transport) => {
        const proxy = await FaultyProxy.start(
          transport === 'api' ? rig.argo.url : rig.kubernetes.url,
          '/behind/a/prefix',
        );
        const argo = connect(rig, transport, { url: proxy.url });
        const recorder = new Recorder(argo, `argocd/${steady}`);
        await recorder.sees('the app');
        proxy.stall();
        const isMarked = await mark();
        await Promise.all([assert.rejects(argo.view(`argocd/${steady}`), OUTAGE), recorder.becomes('unavailable')]);
        await until('the cause', () => argo.whyUnavailable()?.includes('has not answered'));
        proxy.heal();
        await recorder.sees('the change', isMarked);
        await argo.stop();
      }),

      ...forEach('the cached view of a followed app is what the server shows', async (transport) => {
        const argo = shared[transport];
        const unfollow = argo.follow(`argocd/${steady}`, () => {});
        const cached = await until('the view', async () => {
          const app = (await argo.applications()).find(({ metadata }) => metadata.name === steady);
          const view = app && argo.cachedView(app);
          return view?.workloads?.[0]?.pods.length === 2 && view;
        }).finally(unfollow);
        const podsOf = ({ workloads }: AppView) => workloads[0].pods.map(({ metadata }) => metadata.name);
        assert.deepEqual(podsOf(cached), podsOf(await argo.view(`argocd/${steady}`)));
      }),

      ...forEach('a hundred followers share the watches, whose renewal is no outage', async (transport) => {
        const proxy = await FaultyProxy.start(transport === 'api' ? rig.argo.url : rig.kubernetes.url);
        const argo = connect(rig, transport, { url: proxy.url });
        // The proxy runs in this process, and accepts connections slowly while the other cases push to git.
        await until('a view', () => argo.view(`argocd/${steady}`));
        const recorders = Array.from({ length: 100 }, () => new Recorder(argo, `argocd/${steady}`));
        const [recorder] = recorders as [Recorder];
        await recorder.sees('the app');
        recorder.snapshots.length = 0;
        const isStream = ({ pathname, searchParams }: URL) =>
          pathname.includes('/stream/') || searchParams.has('watch');
        const streams = () => [...proxy.open].filter(({ url }) => isStream(url)).length;
        // Through Kubernetes a renewal, and over REST the poll.
        const reads = proxy.seen.length;
        const isUpkeep = (url: URL) => url.pathname.endsWith(transport === 'api' ? `/${steady}` : '/applications');
        await until('routine upkeep', () => proxy.seen.slice(reads).some(isUpkeep));
        await recorder.sees('a later change', await mark());
        assert.deepEqual(
          recorder.snapshots.filter(({ kind }) => kind !== 'seen'),
          [],
        );
        await until('one stream per kind', () => streams() === (transport === 'api' ? 2 : 9));
        for (const { stop } of recorders) stop();
        await until('only the shared streams', () => streams() === (transport === 'api' ? 1 : 9));
        await argo.stop();
      }),

      async 'both transports show the same workloads, hooks and pods, outside the Argo CD namespace too'() {
        const name = await sampleApp(rig, {
          ...{ kind: 'plain', namespace: 'team-a' },
          files(name) {
            const labels = { set: name };
            const set = {
              selector: { matchLabels: labels },
              template: { metadata: { labels }, spec: podSpec('db:1') },
            };
            const jobTemplate = { spec: { template: { spec: podSpec('report:1', { restartPolicy: 'Never' }) } } };
            return {
              [`apps/${name}/hook.json`]: hookJob(`${name}-hook`, 'migrate:1'),
              [`apps/${name}/set.json`]: manifest('apps/v1', 'StatefulSet', name, set),
              [`apps/${name}/cron.json`]: manifest('batch/v1', 'CronJob', name, {
                schedule: '0 0 30 2 *',
                jobTemplate,
              }),
              [`apps/${name}/pod.json`]: manifest('v1', 'Pod', name, podSpec('tool:1')),
            };
          },
        });
        const expected = [
          `CronJob/${name} 0`,
          `Deployment/${name} 2`,
          `Job/${name}-hook 1 hook`,
          `Pod/${name} 1`,
          `StatefulSet/${name} 1`,
        ];
        const [, overRest] = await until('equal views', async () => {
          const views = (await onBoth((argo) => argo.view(`team-a/${name}`))) as [AppView, AppView];
          assert.deepEqual(outline(views[0]), expected);
          assert.deepEqual(views[1].workloads, views[0].workloads);
          return views;
        });
        assert.equal(
          overRest.app.status?.resources?.find(({ kind }) => kind === 'Deployment')?.health?.status,
          'Healthy',
        );
        assert.doesNotMatch(JSON.stringify(overRest), /managedFields|last-applied|httpGet/);
        await onBoth(async (argo) => {
          assert.ok((await argo.applications()).map(appId).includes(`team-a/${name}`));
          assert.deepEqual(await argo.missingPermissions(`team-a/${name}`), []);
        });
      },

      ...forEach(
        'a follower sees a refresh bring a bad version, its exit codes and events, and then the app go',
        async (transport) => {
          const [argo, name] = [shared[transport], await sampleApp(rig, { kind: 'plain' })];
          const changed = new Set<string>();
          argo.onChange((app) => changed.add(app));
          const recorder = new Recorder(argo, `argocd/${name}`);
          await recorder.sees('the app');
          const commit = pushFiles(rig, name, appFiles(name, 'plain', 'v2-probe'));
          await until('the commit', async () => {
            await argo.refresh(`argocd/${name}`, 'hard');
            return (await argo.application(`argocd/${name}`))?.status?.sync?.revision === commit;
          });
          const crashed = ({ workloads }: AppView) =>
            workloads?.[0]?.pods.find(({ status }) => status?.containerStatuses?.[0]?.restartCount);
          const view = await recorder.sees('a restart', crashed);
          const pod = crashed(view)!;
          assert.equal(pod.status?.containerStatuses?.[0]?.lastState?.terminated?.exitCode, 137);
          assert.equal(pod.spec?.containers?.[0]?.livenessProbe?.failureThreshold, 3);
          assert.ok(
            (await argo.podEvents(view.app, pod)).some(
              (event) => event.container === 'app' && /^Liveness/.test(event.message),
            ),
          );
          assert.ok(changed.has(`argocd/${name}`));
          await rig.kube.remove(`${appsPath()}/${name}`);
          await recorder.becomes('gone');
          assert.deepEqual(
            [await argo.view(`argocd/${name}`), await argo.refresh(`argocd/${name}`, 'normal')],
            [undefined, undefined],
          );
        },
      ),

      ...forEach('one sync starts, and only the operation that was seen is terminated', async (transport) => {
        const files = (name: string) => ({
          ...appFiles(name, 'plain'),
          [`apps/${name}/hook.json`]: hookJob(name, 'migrate:1-slow60'),
        });
        const [argo, name] = [
          shared[transport],
          await unsyncedApp({ syncPolicy: { syncOptions: ['Validate=false'] } }, files),
        ];
        const recorder = new Recorder(argo, `argocd/${name}`);
        const { app: idle } = await recorder.sees(
          'a comparison',
          ({ app }) => app.status?.sync?.status === 'OutOfSync',
        );
        assert.ok(recorder.snapshots.every(({ kind }) => kind !== 'gone'));
        assert.deepEqual([await argo.sync(idle), await argo.sync(idle)], [true, false]);
        const { app: running } = await recorder.sees(
          'the hook',
          (view) => outline(view)?.includes(`Job/${name} 1 hook`) && phaseOf(view),
        );
        await argo.terminate(idle);
        const { operation, status } = await rig.kube.get(`${appsPath()}/${name}`);
        assert.deepEqual([status.operationState.phase, operation.sync.syncOptions], ['Running', ['Validate=false']]);
        await argo.terminate(running);
        await recorder.sees('the end', (view) => phaseOf(view) === 'Failed');
        await argo.terminate(running);
      }),

      async 'both transports agree with Argo CD on sync windows'() {
        const always = { schedule: '* * * * *', duration: '1h', timeZone: 'Asia/Tokyo' };
        const syncWindows = [
          { ...always, kind: 'deny', applications: ['app-*'], manualSync: true },
          { ...always, kind: 'deny', applications: ['*'], namespaces: ['other'], andOperator: true },
        ];
        const name = await unsyncedApp({ project: await project({ syncWindows }) });
        await onBoth(async (argo) => {
          const app = await until('the app', () => argo.application(`argocd/${name}`));
          assert.match((await argo.closedWindow(app, 'auto')) ?? '', /deny window "\* \* \* \* \*" for 1h/);
          assert.equal(await argo.closedWindow(app, 'manual'), undefined);
          assert.equal(await argo.closedWindow((await argo.application(`argocd/${steady}`))!, 'auto'), undefined);
        });
      },

      async 'an Argo Rollout has the template that it refers to'() {
        const name = await unsyncedApp({ syncPolicy: { automated: {} } }, (name) => ({
          [`apps/${name}/deployment.yaml`]: deployment(name, `${imageOf(name)}:v1`, 0),
          [`apps/${name}/rollout.json`]: manifest('argoproj.io/v1alpha1', 'Rollout', name, {
            workloadRef: { kind: 'Deployment', name },
          }),
        }));
        await onBoth(async (argo) => {
          const recorder = new Recorder(argo, `argocd/${name}`);
          const images = ({ workloads }: AppView) =>
            workloads?.flatMap(({ kind, object }) => (kind === 'Rollout' ? templateImages(object) : []));
          assert.deepEqual(images(await recorder.sees('the template', (view) => images(view)?.length)), [
            `${imageOf(name)}:v1`,
          ]);
          recorder.stop();
        });
      },

      async 'an app that has never rendered can be viewed'() {
        const name = await unsyncedApp({}, (name) => ({
          [`apps/${name}/kustomization.yaml`]: 'resources: [missing.yaml]',
        }));
        await onBoth(async (argo) => {
          const view = await new Recorder(argo, `argocd/${name}`).sees(
            'the error',
            ({ app }) => app.status?.conditions?.length,
          );
          assert.equal(view.app.status?.conditions?.[0]?.type, 'ComparisonError');
          assert.ok(await argo.view(`argocd/${name}`));
        });
      },

      async 'through Kubernetes, local pods are no evidence for another cluster'() {
        const { status } = await rig.kube.get(`${appsPath()}/${steady}`);
        // Argo CD does not serve this namespace, so the status stays as it is written.
        const { metadata } = await rig.kube.create(appsPath('default'), {
          ...{ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: { name: steady }, status },
          spec: { destination: { name: 'production', namespace: 'default' } },
        });
        const view = await shared.kubernetes.view(`default/${steady}`);
        assert.deepEqual([view?.app.metadata.uid, view?.workloads], [metadata.uid, undefined]);
        await rig.kube.remove(`${appsPath('default')}/${steady}`);
      },

      async 'through Kubernetes, rights in one namespace show its Applications, and pods come once they are granted'() {
        const { token, grant } = await newAccount(rig);
        await grant(
          [{ apiGroups: ['argoproj.io'], resources: ['applications', 'appprojects'], verbs: ['*'] }],
          'argocd',
        );
        const argo = connect(rig, 'kubernetes', { token });
        const recorder = new Recorder(argo, `argocd/${steady}`);
        assert.equal((await recorder.sees('the app')).workloads, undefined);
        assert.match(
          (await argo.missingPermissions()).join('\n'),
          /resources: \[pods\], verbs: \[list, watch\]} to slipway's ClusterRole\./,
        );
        await assert.rejects(argo.application('team-a/any'), { ...OUTAGE, message: /forbidden/ });
        const resources = 'pods replicasets deployments statefulsets daemonsets jobs cronjobs rollouts events'.split(
          ' ',
        );
        await grant(
          [{ apiGroups: [''], resources: ['configmaps'], resourceNames: ['argocd-cm'], verbs: ['get'] }],
          'argocd',
        );
        await grant([{ apiGroups: ['*'], resources, verbs: ['list', 'watch'] }]);
        assert.deepEqual(outline(await recorder.sees('the pods', ({ workloads }) => workloads)), [
          `Deployment/${steady} 2`,
        ]);
        assert.deepEqual(await argo.missingPermissions(), []);
        await argo.stop();
      },

      async 'through Kubernetes, losing the right to see pods is an outage'() {
        const proxy = await FaultyProxy.start(rig.kubernetes.url);
        const argo = connect(rig, 'kubernetes', { url: proxy.url });
        const recorder = new Recorder(argo, `argocd/${steady}`);
        await recorder.sees('the app');
        proxy.intercept = (exchange) =>
          exchange.url.pathname.endsWith('/pods') && refuse(exchange, 403, 'pods is forbidden');
        proxy.drop();
        await until('the refusal', () => JSON.stringify(recorder.snapshots.at(-1)).includes('pods is forbidden'));
        proxy.heal();
        await recorder.sees('the app again');
        assert.ok(
          recorder.snapshots.every(
            (snapshot) => snapshot.kind === 'unavailable' || (snapshot.kind === 'seen' && snapshot.view.workloads),
          ),
        );
        await argo.stop();
      },

      async 'over REST, an event that the stream lost is made up for'() {
        const proxy = await FaultyProxy.start(rig.argo.url);
        proxy.stall(({ pathname }) => pathname.includes('/stream/'));
        const argo = connect(rig, 'api', { url: proxy.url });
        const recorder = new Recorder(argo, `argocd/${steady}`);
        await recorder.sees('the app');
        await until(
          'the second list',
          () => proxy.seen.filter(({ pathname }) => pathname === '/api/v1/applications').length > 1,
        );
        await recorder.sees('the change', await mark());
        await argo.stop();
      },

      async 'over REST, a proxy that gives up on a stream without events causes no outage'() {
        const proxy = await FaultyProxy.start(rig.argo.url);
        const isTreeStream = ({ pathname }: URL) => /\/stream\/.*resource-tree$/.test(pathname);
        proxy.intercept = (exchange) =>
          isTreeStream(exchange.url) && Boolean(setTimeout(refuse, 6000, exchange, 504, 'timeout'));
        const argo = connect(rig, 'api', { url: proxy.url });
        const recorder = new Recorder(argo, `argocd/${steady}`);
        await recorder.sees('the app');
        recorder.snapshots.length = 0;
        await until('a second stream', () => proxy.seen.filter(isTreeStream).length > 1);
        await recorder.sees('a later change', await mark());
        assert.deepEqual(
          recorder.snapshots.filter(({ kind }) => kind !== 'seen'),
          [],
        );
        await argo.stop();
      },

      async 'over REST, a missing app is told from a lack of rights, a bad token and an outage'() {
        const proxy = await FaultyProxy.start(rig.argo.url);
        const access = { url: proxy.url, token: 'not-a-token' };
        const argo = connect(rig, 'api', access);
        await until('the 401', () =>
          assert.rejects(argo.application(`argocd/${steady}`), { ...OUTAGE, message: /answered 401/ }).then(() => true),
        );

        const empty = await project({ roles: [{ name: 'nobody' }] });
        const headers = { authorization: `Bearer ${rig.argo.token}`, 'content-type': 'application/json' };
        const issued = await fetch(`${rig.argo.url}/api/v1/projects/${empty}/roles/nobody/token`, {
          method: 'POST',
          headers,
          body: '{}',
        });
        access.token = ((await issued.json()) as { token: string }).token;
        await until('the refusal', () =>
          assert.rejects(argo.application(`argocd/${steady}`), /may not read/).then(() => true),
        );
        assert.match((await argo.missingPermissions()).join(), /applications, get, \*\/\*, allow/);

        access.token = rig.argo.token;
        proxy.intercept = ({ url, response }) =>
          url.pathname.includes('/can-i/projects/') && response.end('{"value":"no"}');
        assert.match((await argo.missingPermissions(`argocd/${steady}`)).join(), /projects, get, default, allow/);
        assert.equal(await argo.application('argocd/no-such-app'), undefined);
        proxy.intercept = (exchange) =>
          exchange.url.pathname.endsWith(steady) && refuse(exchange, 403, 'permission denied');
        await assert.rejects(argo.application(`argocd/${steady}`), /check that argocd-server reaches Kubernetes/);
        await argo.stop();
      },
    },
    { atOnce: 20 },
  );
});
