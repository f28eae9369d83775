import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { demandKnownArgo } from '../../../src/argo/find-app.js';
import { APPLICATIONS } from '../../../src/argo/kubernetes/resources.js';
import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import { checkDelivery } from '../../../src/doctor/delivery.js';
import { appId } from '../../../src/domain/common/app-id.js';
import { connectKube } from '../../../src/kube/client.js';
import { buildArgo } from '../../../src/worker/adapters.js';
import { ImagePlanner } from '../../../src/writeback/image-planner.js';
import { scratchDir, until } from '../../support/index.js';
import { Fixture } from '../git/fixture.js';
import { certificate, kubeconfigFile, listen, serve } from '../kube/servers.js';
import { application, LocalArgo } from './local-argo.js';

const log = { debug() {}, info() {}, warn() {}, error() {} };

describe('several Argo CDs', () => {
  const started = [];
  afterEach(() => Promise.all(started.splice(0).map((argo) => argo.stop())));

  const overRest = (name: string, { url }: { url: string }, more = {}) => ({ name, url, token: { env: 'A' }, ...more });
  const overKubernetes = (name: string, { url }: LocalArgo, more = {}) => ({
    name,
    kubeconfig: kubeconfigFile({ server: url }),
    ...more,
  });
  const configOf = (argo: object[], env = {}) =>
    parseSettings({ A: 'a', B: 'b', ...env }, parseConfigFile('/slipway.yaml', JSON.stringify({ argo })));

  /** The default one is reached through Kubernetes. */
  function connect(home: LocalArgo, ...entries: object[]) {
    const config = configOf(entries);
    const argo = buildArgo(config, () => connectKube({ kubeconfig: kubeconfigFile({ server: home.url }) }), log);
    argo.start();
    started.push(argo);
    return {
      argo,
      config,
      reconfigure: (...now: object[]) => argo.update(configOf(now).otherArgos),
      ids: async () => (await Promise.all(argo.all().map((each) => each.applications()))).flat().map(appId),
    };
  }

  const withShop = (more = {}) => LocalArgo.start(application('shop', 'argocd', more));

  it('keeps apps of one name apart, whatever they say of themselves', async () => {
    const [home, eu, us] = await Promise.all([withShop({ argo: 'eu' }), withShop({ argo: 'us' }), withShop()]);
    const { argo, ids } = connect(home, overRest('eu', eu), overKubernetes('us', us));
    const expected = ['argocd/shop', 'eu:argocd/shop', 'us:argocd/shop'];
    assert.deepEqual(await ids(), expected);
    for (const id of expected) assert.equal(appId((await argo.for(id).view(id)).app), id);
  });

  it('has no signing rules for a project that it may not read, and an outage for one that fails', async () => {
    const home = await withShop();
    const url = await serve((request, response) => {
      const code = /projects\/code-(\d+)/.exec(request.url)?.[1];
      return code ? void response.writeHead(Number(code)).end('{}') : home.answer(request, response);
    });
    const { argo } = connect(home, overRest('eu', { url }), overKubernetes('us', { url }));
    for (const app of ['eu:argocd/shop', 'us:argocd/shop']) {
      const rulesOf = (project: string) =>
        argo.for(app).signingRules(application('shop', 'argocd', { spec: { project } }));
      assert.deepEqual([await rulesOf('code-403'), await rulesOf('code-404')], [{}, {}]);
      await assert.rejects(rulesOf('code-500'), { code: 'argo-unreachable' });
    }
  });

  it('gives each app of a cluster with two Argo CDs one id', async () => {
    const elsewhere = application('b', 'team', { status: { controllerNamespace: 'gitops' } });
    const cluster = await LocalArgo.start(application('a'), elsewhere, application('c', 'gitops'));
    const { argo, ids, reconfigure } = connect(cluster, overKubernetes('eu', cluster, { namespace: 'gitops' }));
    assert.deepEqual(await ids(), ['argocd/a', 'eu:team/b', 'eu:gitops/c']);
    assert.equal(await argo.for('gitops/c').application('gitops/c'), undefined);
    reconfigure();
    assert.deepEqual(await ids(), ['argocd/a', 'team/b', 'gitops/c']);
  });

  it('refuses an unknown name, and lists the known ones', async () => {
    const home = await withShop();
    const { argo } = connect(home, overRest('us', home), overRest('eu', home));
    const refusal = { code: 'app-not-found', message: /no Argo CD named ue: .* lists eu, us\./ };
    await assert.rejects(argo.for('ue:argocd/shop').application('ue:argocd/shop'), refusal);
    assert.throws(() => demandKnownArgo(argo, 'ue'), refusal);
  });

  it('keeps a follower through a change of transport, a removal and a return', async () => {
    const [home, before, after] = await Promise.all([withShop(), withShop(), withShop({ spec: { project: 'new' } })]);
    const { argo, reconfigure } = connect(home, overRest('eu', before));
    const [id, eu] = ['eu:argocd/shop', argo.for('eu:argocd/shop')];
    const heard: string[] = [];
    const unfollow = eu.follow(id, (snapshot: any) =>
      heard.push(`${snapshot.kind} ${snapshot.why ?? snapshot.view?.app.spec.project}`),
    );
    const hears = (pattern: RegExp) => until(`${pattern}`, () => pattern.test(heard.at(-1) ?? ''));
    await hears(/^seen undefined/);

    reconfigure(overKubernetes('eu', after));
    assert.match(heard.at(-1), /^unavailable/);
    await hears(/^seen new/);
    assert.equal((await eu.application(id)).spec.project, 'new');
    await until('the old streams to end', () => before.streams.size === 0);

    reconfigure();
    await hears(/^unavailable There is no Argo CD named eu/);
    reconfigure(overRest('eu', before));
    await hears(/^seen undefined/);
    assert.ok(!heard.some((line) => line.startsWith('gone')));
    unfollow();
  });

  it('takes another token without connecting anew', async () => {
    const [home, eu] = await Promise.all([withShop(), withShop()]);
    const { argo, ids, reconfigure } = connect(home, overRest('eu', eu));
    await ids();
    const connections = argo.all();
    reconfigure(overRest('eu', eu, { token: { env: 'B' } }));
    await connections[1].application('eu:argocd/shop');
    assert.deepEqual([[...eu.tokens], argo.all()[1] === connections[1]], [['a', 'b'], true]);
  });

  it("follows a kubeconfig's new token, and sends none to a server that it is not meant for", async () => {
    const [home, us, moved] = await Promise.all([withShop(), withShop(), LocalArgo.start(application('moved'))]);
    const folder = scratchDir('kube');
    const kubeconfig = kubeconfigFile({ server: us.url }, { token: 'first' }, folder);
    const { argo, ids } = connect(home, { name: 'us', kubeconfig });
    const read = () => argo.for('us:argocd/shop').application('us:argocd/shop');
    await ids();
    kubeconfigFile({ server: us.url }, { token: 'second' }, folder);
    await read();
    assert.ok(us.tokens.has('second'));
    writeFileSync(kubeconfig, '{"half');
    assert.ok(await read());
    kubeconfigFile({ server: moved.url }, { token: 'third' }, folder);
    await read().catch(() => undefined);
    assert.deepEqual(await ids(), ['argocd/shop', 'us:argocd/moved']);
    assert.deepEqual([[...us.tokens].sort(), [...moved.tokens]], [['first', 'second'], ['third']]);
  });

  it("keeps the next server's token from the old one, where both are read from one tokenFile", async () => {
    const [us, moved] = await Promise.all([withShop(), withShop()]);
    const folder = scratchDir('kube');
    function moveTo({ url }: LocalArgo, token: string): string {
      writeFileSync(`${folder}/token`, token);
      return kubeconfigFile({ server: url }, { tokenFile: 'token' }, folder);
    }
    const kube = connectKube({ kubeconfig: moveTo(us, 'first') });
    const read = () => kube.get(APPLICATIONS, { namespace: 'argocd', name: 'shop' });
    await read();
    moveTo(moved, 'second');
    await assert.rejects(read(), /names another server/);
    await assert.rejects(read(), /names another server/);
    moveTo(us, 'third');
    await read();
    assert.deepEqual([...us.tokens], ['first', 'third']);
  });

  it('trusts the certificate authority that it is given, or any if told so', async () => {
    const [home, tls] = [await withShop(), certificate('eu', 'IP:127.0.0.1')];
    const eu = { url: `https://127.0.0.1:${await listen(createServer(tls, home.answer))}` };
    const entries = [overRest('a', eu, { ca: tls.certFile }), overRest('b', eu, { skipTlsVerify: true })];
    const { argo } = connect(home, ...entries, overRest('c', eu));
    const read = (name: string) => argo.for(`${name}:argocd/shop`).application(`${name}:argocd/shop`);
    assert.ok((await read('a')) && (await read('b')));
    await assert.rejects(read('c'), { code: 'argo-unreachable', message: /^Argo CD c: .*self.signed/ });
  });

  it('waits for the first list of one that hangs only until the grace after its start has passed', async () => {
    const [home, far] = await Promise.all([withShop(), withShop()]);
    far.state = 'hanging';
    const { argo } = connect(home, overRest('eu', far), overKubernetes('us', far));
    for (const connection of argo.all().slice(1)) {
      assert.equal((await connection.knownApplications(100)).kind, 'unknown');
      const nextTurn = new Promise((resolve) => setImmediate(resolve, 'waited'));
      assert.notEqual(await Promise.race([connection.knownApplications(50), nextTurn]), 'waited');
    }
  });

  it("has the doctor name the one that is down, and check only an app's own", async () => {
    const [home, eu] = await Promise.all([withShop(), withShop()]);
    eu.state = 'hanging';
    const config = configOf([overRest('eu', eu), overRest('us', home)], { ARGO_URL: home.url, ARGO_TOKEN: 'a' });
    const detailOf = async (app: string, name: string) =>
      (await checkDelivery(config, app)).find((diagnosis) => diagnosis.name === name)?.detail;
    assert.match(await detailOf('us:shop', 'app'), /^us:argocd\/shop can only be watched/);
    assert.match(await detailOf('ue:shop', 'app'), /no Argo CD named ue/);
    assert.equal(eu.tokens.size, 0);
    eu.goDown();
    const all = await checkDelivery(config);
    const reachability = all.filter(({ name }) => /^Argo CD( \(|$)/.test(name));
    assert.deepEqual(
      reachability.map(({ name, ok }) => `${name} ${ok}`),
      ['Argo CD true', 'Argo CD (eu) false', 'Argo CD (us) true'],
    );
    assert.match(reachability[1].detail, /503.*Check the url of the entry eu/s);
  });

  describe('and a file that their apps may share', () => {
    let git: Fixture;
    before(async () => {
      const manifest =
        'apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n    - {name: a, image: web:1}\n';
      git = await Fixture.start({
        'web/pod.yaml': manifest,
        'chart/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 0.1.0\n',
        'chart/values.yaml': 'image: {repository: web, tag: "0"}\n',
        'chart/templates/pod.yaml': manifest.replace(
          'web:1',
          '"{{ .Values.image.repository }}:{{ .Values.image.tag }}"',
        ),
        'chart/.argocd-source-shop.yaml': 'helm:\n  parameters:\n    - {name: image.tag, value: "1"}\n',
      });
    });

    const reading = (path = 'web', namespace = 'argocd') => {
      const app = application('shop', namespace, {
        spec: { source: { repoURL: git.url, path, targetRevision: 'main' } },
      });
      return LocalArgo.start(app);
    };
    async function plan({ argo, config }, app = 'argocd/shop', together?: string[]) {
      const dependencies = { argo, repositories: git.worker(), argoNamespaces: config.argoNamespaces };
      return (await ImagePlanner.of(dependencies, app, together)).plan(['web:2']);
    }
    const shared = { code: 'cannot-write', message: /shared with eu:\w+\/shop/ };

    for (const transport of [overRest, overKubernetes]) {
      it(`is refused by what was last seen of one that is down (${transport.name})`, async () => {
        const [home, eu, down] = await Promise.all([reading(), reading(), reading()]);
        const fleet = connect(home, transport('eu', eu));
        await assert.rejects(plan(fleet), shared);
        await assert.rejects(plan(fleet, 'eu:argocd/shop'), { message: /shared with argocd\/shop/ });
        eu.goDown();
        await until('the outage to show', () => fleet.argo.all()[1].whyUnavailable());
        await assert.rejects(plan(fleet), shared);
        down.goDown();
        fleet.reconfigure(transport('eu', down));
        await assert.rejects(plan(fleet), shared);
      });

      it(`is written with a warning where nothing was ever seen (${transport.name})`, async () => {
        const [home, eu] = await Promise.all([reading(), reading()]);
        eu.goDown();
        const { changes, warnings } = await plan(connect(home, transport('eu', eu)));
        assert.equal(changes.length, 1);
        assert.match(warnings.join(), /never seen the apps of the Argo CD eu/);
      });
    }

    it('is written for apps that go together', async () => {
      const fleet = connect(await reading(), overRest('eu', await reading()));
      assert.equal((await plan(fleet, 'argocd/shop', ['shop', 'eu:shop'])).changes.length, 1);
      await assert.rejects(plan(fleet, 'argocd/shop', ['shop']), shared);
    });

    it("is found by the override file's name in the other's own namespace", async () => {
      const [home, eu] = await Promise.all([reading('chart'), reading('chart', 'gitops')]);
      await assert.rejects(plan(connect(home, overRest('eu', eu, { namespace: 'gitops' }))), shared);
      assert.equal((await plan(connect(home, overRest('eu', eu)))).changes.length, 1);
    });
  });
});
