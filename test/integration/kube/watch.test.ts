import assert from 'node:assert/strict';
import { resourcePath } from '../../../src/kube/paths.js';
import { type KubeObject, WatchCache, type WatchOptions } from '../../../src/kube/watch.js';
import { concurrently, type Rig, sharedRig, stoppable, uniqueName, until } from '../../support/index.js';
import { type Exchange, FaultyProxy, refuse } from '../../support/proxy.js';
import { recordingLog } from '../../support/samples.js';
import { installKind, kubeAt, newAccount } from './access.js';

type Item = KubeObject & { data?: Record<string, string> };

const isWatch = (url: URL): boolean => url.searchParams.has('watch');

describe('the Kubernetes API', () => {
  let rig: Rig;
  before(async function () {
    this.timeout(300_000);
    rig = await sharedRig();
  });

  /** A namespace of its own with these ConfigMaps, and a cache of it behind a proxy. */
  async function scene(names: string[], token = rig.kubernetes.token) {
    const namespace = uniqueName('watch');
    const path = `/api/v1/namespaces/${namespace}/configmaps`;
    await rig.kube.create('/api/v1/namespaces', { metadata: { name: namespace } });
    const add = (name: string) => rig.kube.create(path, { metadata: { name }, data: { v: '1' } });
    for (const name of names) await add(name);
    const proxy = await FaultyProxy.start(rig.kubernetes.url);
    const kube = kubeAt(rig, { url: proxy.url, token });
    const [events, states, restarts, log] = [[] as string[], [] as string[], [] as string[], recordingLog()];
    function watch(options: Partial<WatchOptions<Item>> = {}): WatchCache<Item> {
      const cache = new WatchCache<Item>({
        ...{ kube, kind: 'ConfigMap', path, log },
        trim: ({ metadata: { name, namespace, uid, resourceVersion }, data }) => ({
          metadata: { name, namespace, uid, resourceVersion },
          data,
        }),
        onEvent: ({ type, object }) => events.push(`${type} ${object.metadata.name}`),
        onState: (state) => states.push(state.kind),
        onRestart: (kind) => restarts.push(kind),
        ...options,
      });
      stoppable(() => cache.stop());
      cache.start();
      return cache;
    }
    return {
      ...{ namespace, path, proxy, kube, events, states, restarts, log, add, watch },
      change: (name: string) => rig.kube.patch(`${path}/${name}`, { data: { v: '2' } }),
      remove: (name: string) => rig.kube.remove(`${path}/${name}`),
      heard: (event: string) => until(event, () => events.includes(event)),
      watching: (): Promise<Exchange> =>
        until('a watch', () => [...proxy.open].find(({ url, response }) => isWatch(url) && response.headersSent)),
      lists: () => proxy.seen.filter((url) => !isWatch(url)).length,
    };
  }

  concurrently(
    {
      async 'a watch lists, then follows changes, keeping only the trimmed fields'() {
        const { watch, heard, add, change, remove, events, namespace } = await scene(['a']);
        const cache = watch();
        await heard('ADDED a');
        await add('b');
        await change('b');
        await remove('a');
        await heard('DELETED a');
        assert.deepEqual(events, ['ADDED a', 'ADDED b', 'MODIFIED b', 'DELETED a']);
        assert.deepEqual(cache.values(), [cache.get(namespace, 'b')]);
        assert.deepEqual(Object.keys(cache.values()[0]!), ['metadata', 'data']);
      },

      async 'a list starts over when it expires between pages'() {
        const { watch, proxy, states, events, remove } = await scene(['a', 'b', 'c', 'd', 'e']);
        let pages = 0;
        proxy.intercept = (exchange) => {
          if (isWatch(exchange.url)) return false;
          exchange.url.searchParams.set('limit', '2');
          if (++pages !== 2) return false;
          void remove('a').then(() => refuse(exchange, 410, 'The provided continue parameter is too old'));
          return true;
        };
        watch();
        await until('the list', () => states.length);
        assert.deepEqual([states, events], [['current'], ['ADDED b', 'ADDED c', 'ADDED d', 'ADDED e']]);
      },

      async 'a renewal is no failure, and resumes from a bookmark'() {
        const { watch, proxy, states, restarts, lists } = await scene([]);
        const elsewhere = await scene([]);
        watch({ renewAfterMs: 4000 });
        const positions = () =>
          proxy.seen.filter(isWatch).map((url) => Number(url.searchParams.get('resourceVersion')));
        await until('the first watch', () => positions().length);
        const { metadata } = await elsewhere.add('unseen');
        await until('a watch from past that change', () => positions().at(-1)! >= Number(metadata.resourceVersion));
        assert.deepEqual([states, restarts, lists()], [['current'], [], 1]);
      },

      async 'a dropped watch resumes where it was, with growing pauses'() {
        const { watch, proxy, watching, add, change, heard, events, states, restarts, lists } = await scene(['a']);
        watch();
        await watching();
        const tries: number[] = [];
        proxy.intercept = (exchange) => tries.push(performance.now()) < 4 && refuse(exchange, 503, 'restarting');
        proxy.drop();
        await add('b');
        await change('a');
        await heard('MODIFIED a');
        await until('recovery', () => states.length === 3);
        assert.deepEqual(
          [events, states, lists()],
          [['ADDED a', 'ADDED b', 'MODIFIED a'], ['current', 'down', 'current'], 1],
        );
        assert.ok(tries[3]! - tries[2]! >= 490 && restarts.length >= 3);
      },

      async 'a watch that is closed at once counts as down'() {
        const { watch, proxy, states } = await scene([]);
        proxy.intercept = ({ url, response }) => isWatch(url) && Boolean(response.end());
        const cache = watch();
        await until('three tries', () => proxy.seen.filter(isWatch).length >= 3);
        await cache.stop();
        assert.deepEqual(states, ['current', 'down']);
      },

      async 'an expired watch lists again, and reports what vanished or was replaced'() {
        const { watch, proxy, watching, add, change, remove, events, states } = await scene([
          'changed',
          'gone',
          'reborn',
          'same',
        ]);
        watch();
        const { response } = await watching();
        proxy.stall(isWatch);
        await Promise.all([change('changed'), remove('gone'), remove('reborn').then(() => add('reborn'))]);
        proxy.intercept = () => false;
        events.length = 0;
        response.end(JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old resource version' } }));
        await until('recovery', () => states.length === 3);
        assert.deepEqual(events, ['DELETED gone', 'MODIFIED changed', 'DELETED reborn', 'ADDED reborn']);
      },

      async 'a silent connection is noticed, and nothing is lost'() {
        const { watch, proxy, watching, add, heard } = await scene([]);
        const cache = watch({ renewAfterMs: 2000 });
        await watching();
        proxy.stall();
        await add('a');
        await until(
          'the silence',
          () => cache.state.kind === 'down' && /has not answered within 3s/.test(cache.state.why),
        );
        proxy.heal();
        await heard('ADDED a');
        await until('recovery', () => cache.state.kind === 'current');
      },

      async 'events that cannot be decoded are logged without their text, and skipped'() {
        const { watch, watching, add, heard, log, states } = await scene([]);
        watch();
        (await watching()).response.write('{"hunter2\nnull\n{"type":"ADDED","object":{}}\n');
        await add('a');
        await heard('ADDED a');
        assert.equal(log.lines.filter((line) => line.includes('cannot be decoded')).length, 3);
        assert.deepEqual([states, log.lines.join().includes('hunter2')], [['current'], false]);
      },

      async 'a kind that may be listed but not watched is forbidden until that is granted'() {
        const { token, grant } = await newAccount(rig);
        const { watch, namespace, add, heard } = await scene([], token);
        const may = (verb: string) => grant([{ apiGroups: [''], resources: ['configmaps'], verbs: [verb] }], namespace);
        await may('list');
        const cache = watch();
        await until('the refusal', () => cache.state.kind === 'forbidden' && /cannot watch/.test(cache.state.why));
        await may('watch');
        await add('a');
        await heard('ADDED a');
        await until('recovery', () => cache.state.kind === 'current');
      },

      async 'a kind that is not installed is absent until it is'() {
        const { watch, heard, namespace, restarts } = await scene([]);
        const group = `${uniqueName('test')}.example.com`;
        const cache = watch({ kind: 'Widget', path: `/apis/${group}/v1alpha1/widgets` });
        await until('the absence', () => cache.state.kind === 'absent');
        assert.deepEqual(restarts, []);
        await installKind(rig, group, 'Widget');
        const widget = { apiVersion: `${group}/v1alpha1`, kind: 'Widget', metadata: { name: 'w' } };
        await until('a widget', () =>
          rig.kube.create(`/apis/${group}/v1alpha1/namespaces/${namespace}/widgets`, widget),
        );
        await heard('ADDED w');
      },

      async 'the client reads and patches, and a refusal carries its code'() {
        const { namespace } = await scene(['a']);
        const widgets = { group: `${uniqueName('test')}.example.com`, version: 'v1alpha1', plural: 'widgets' };
        const [kube, name] = [kubeAt(rig), { namespace, name: 'a' }];
        assert.deepEqual(await kube.servedResources(widgets), []);
        await installKind(rig, widgets.group, 'Widget', { status: {} });
        await until('the kind', async () =>
          (await kube.servedResources(widgets)).some(({ kind }) => kind === 'Widget'),
        );
        assert.equal(await kube.get(widgets, name), undefined);

        const widget = { apiVersion: `${widgets.group}/v1alpha1`, kind: 'Widget', metadata: name, data: { v: '1' } };
        const { metadata } = await rig.kube.create(resourcePath(widgets, namespace), widget);
        await kube.mergePatch(widgets, name, { data: { v: null, w: '2' } });
        await kube.patchStatus(widgets, name, [{ op: 'add', path: '/status', value: { done: true } }]);
        const { data, status } = (await kube.get<any>(widgets, name))!;
        assert.deepEqual([data, status], [{ w: '2' }, { done: true }]);
        await assert.rejects(kube.mergePatch(widgets, name, { metadata, data: { w: '3' } }), { code: 409 });
        await assert.rejects(kube.patchStatus(widgets, name, [{ op: 'test', path: '/data/w', value: '3' }]), {
          code: 422,
        });
        await assert.rejects(kubeAt(rig, { token: 'expired' }).get(widgets, name), { code: 401 });

        const configMap = await kube.get({ version: 'v1', plural: 'configmaps' }, name);
        assert.deepEqual(configMap, await rig.kube.get(`/api/v1/namespaces/${namespace}/configmaps/a`));
        assert.ok((await kube.servedResources({ version: 'v1' })).some(({ kind }) => kind === 'ConfigMap'));
      },
    },
    { atOnce: 12 },
  );
});
