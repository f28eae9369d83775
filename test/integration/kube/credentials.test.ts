import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { scratchDir } from '../../../dev/rig/lifetime.js';
import { until } from '../../../dev/rig/wait.js';
import { createArgoCd } from '../../../src/argo/connect.js';
import { connectKube } from '../../../src/kube/client.js';
import { ExecPlugin } from '../../../src/kube/exec-plugin.js';
import { recordingLog } from '../../support/samples.js';
import { certificate, kubeconfigFile, serve, serveWhoAmI, whoAmI } from './servers.js';

/** A server that answers with the Authorization header, or with 401 for a token in `revoked`. */
async function cluster(user: object, files: Record<string, string> = {}) {
  const [directory, revoked, requests] = [scratchDir('kube'), new Set<string>(), [] as URL[]];
  for (const [name, text] of Object.entries(files)) writeFileSync(`${directory}/${name}`, text, { mode: 0o755 });
  const server = await serve(({ url, headers: { authorization = '' } }, response) => {
    requests.push(new URL(url!, 'http://server'));
    if (revoked.has(authorization.slice('Bearer '.length))) response.writeHead(401).end('{"message": "Unauthorized"}');
    else if (url!.includes('watch=')) response.flushHeaders();
    else response.end(JSON.stringify({ authorization, metadata: { resourceVersion: '1' }, items: [] }));
  });
  const kube = connectKube({
    kubeconfig: kubeconfigFile({ server }, user, directory),
    env: { PATH: process.env.PATH },
  });
  const token = async () => (await whoAmI(kube))?.authorization?.slice('Bearer '.length);
  const runs = () => (existsSync(`${directory}/runs`) ? readFileSync(`${directory}/runs`, 'utf8').length : 0);
  return { directory, kube, revoked, requests, token, runs };
}

describe("a kubeconfig's tokenFile", () => {
  it("is found from the kubeconfig's folder, and read again as it rotates", async () => {
    const { directory, token } = await cluster({ tokenFile: 'token' }, { token: 'first\n' });
    assert.equal(await token(), 'first');
    writeFileSync(`${directory}/token`, '\uFEFFsecond\r\n');
    assert.equal(await token(), 'second');
  });

  it('keeps its last token while the file is empty or missing', async () => {
    const { directory, token } = await cluster({ tokenFile: 'token' }, { token: 'first' });
    await token();
    writeFileSync(`${directory}/token`, '');
    assert.equal(await token(), 'first');
    rmSync(`${directory}/token`);
    assert.equal(await token(), 'first');
  });

  it('wins over token, which stands in until the file exists', async () => {
    const { directory, token } = await cluster({ token: 'inline', tokenFile: 'token' });
    assert.equal(await token(), 'inline');
    writeFileSync(`${directory}/token`, 'from-file');
    assert.equal(await token(), 'from-file');
  });

  it('is named when there is no token, and nothing is sent', async () => {
    const [missing, empty] = [await cluster({ tokenFile: 'nope' }), await cluster({ tokenFile: 't' }, { t: '\n' })];
    await assert.rejects(missing.token(), /no credentials for Kubernetes.*tokenFile cannot be read.*\/nope/);
    await assert.rejects(empty.token(), /tokenFile .*\/t is empty/);
    assert.deepEqual([...missing.requests, ...empty.requests], []);
  });
});

describe("a kubeconfig's exec plugin", () => {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const exec = { apiVersion, command: './plugin' };
  const script = (body: string) => ({ plugin: `#!/bin/sh\ncd "$(dirname "$0")"; printf x >> runs\n${body}\n` });
  /** Prints `token-N` on its Nth run. */
  const counting = (more = '') => script(`echo '{"status": {"token": "token-'$(($(wc -c < runs)))'"${more}}}'`);

  it('runs once for all watches and calls', async () => {
    const { kube, token, runs, requests } = await cluster({ exec }, counting());
    const argo = createArgoCd({ namespace: 'argocd', kube: () => kube, log: recordingLog() });
    argo.start();
    assert.deepEqual(await Promise.all([token(), token()]), ['token-1', 'token-1']);
    await until('the watches', () => requests.some((url) => url.searchParams.has('watch')) && !argo.whyUnavailable());
    await argo.stop();
    assert.deepEqual([await token(), runs()], ['token-1', 1]);
  });

  it('is not started again at once after it has failed', async () => {
    const { token, runs } = await cluster({ exec }, script('exit 1'));
    for (let call = 0; call < 3; call++) await assert.rejects(token(), /failed/);
    assert.equal(runs(), 1);
  });

  it('runs again once its credential has expired, and no sooner', async () => {
    const expiring = (time: string) => cluster({ exec }, counting(`, "expirationTimestamp": "${time}"`));
    const [expired, valid] = [await expiring('2020-01-01T00:00:00Z'), await expiring('2999-01-01T00:00:00Z')];
    assert.deepEqual([await expired.token(), await expired.token()], ['token-1', 'token-2']);
    assert.deepEqual([await valid.token(), await valid.token()], ['token-1', 'token-1']);
  });

  it('runs once more after a 401, and the refused calls are sent again', async () => {
    const { token, revoked, runs } = await cluster({ exec }, counting());
    await token();
    revoked.add('token-1');
    assert.deepEqual(await Promise.all([token(), token(), token()]), ['token-2', 'token-2', 'token-2']);
    revoked.add('token-2').add('token-3');
    await assert.rejects(token(), { code: 401 });
    assert.equal(runs(), 3);
  });

  it('does not run beside a token', async () => {
    const { token, runs } = await cluster({ exec, token: 'inline' }, counting());
    assert.deepEqual([await token(), runs()], ['inline', 0]);
  });

  it('gets its arguments, its variables and KUBERNETES_EXEC_INFO', async () => {
    const config = { ...exec, args: ['a b'], env: [{ name: 'ROLE', value: 'ci' }], provideClusterInfo: true };
    const plugin = script(`echo "$KUBERNETES_EXEC_INFO" > info; echo '{"status": {"token": "'"$1 $ROLE"'"}}'`);
    const { token, directory } = await cluster({ exec: config }, plugin);
    assert.equal(await token(), 'a b ci');
    const info = JSON.parse(readFileSync(`${directory}/info`, 'utf8'));
    assert.deepEqual([info.apiVersion, info.kind, info.spec.interactive], [apiVersion, 'ExecCredential', false]);
    assert.match(info.spec.cluster.server, /^http:\/\/127/);
  });

  it('may give a client certificate', async () => {
    const [own, client, directory] = [certificate('api', 'IP:127.0.0.1'), certificate('robot'), scratchDir()];
    const status = { clientCertificateData: client.cert, clientKeyData: client.key };
    writeFileSync(`${directory}/out`, JSON.stringify({ status }));
    const server = `https://127.0.0.1:${await serveWhoAmI(own, client)}`;
    const user = { exec: { apiVersion, command: 'cat', args: [`${directory}/out`] } };
    const kubeconfig = kubeconfigFile({ server, 'certificate-authority': own.certFile }, user);
    assert.deepEqual(await whoAmI(connectKube({ kubeconfig })), { client: 'robot' });
  });

  const failures: [string, object, Record<string, string>, RegExp][] = [
    ['is missing', { installHint: 'Install it\nwith apt.' }, {}, /plugin is not installed\. Install it with apt\.$/],
    ['fails', {}, script('echo hunter2; echo "log in first" >&2; exit 3'), /failed \(3\): log in first$/],
    ['prompts', {}, script('read answer || exit 1'), /failed \(1\)\.$/],
    ['prints no JSON', {}, script('echo hunter2'), /printed no ExecCredential/],
    ['prints half a key pair', {}, script(`echo '{"status": {"clientKeyData": "hunter2"}}'`), /printed no Exec/],
  ];
  for (const [name, config, files, message] of failures) {
    it(`is named, without its arguments or output, when it ${name}`, async () => {
      const { token } = await cluster({ exec: { ...exec, args: ['--secret=hunter2'], ...config } }, files);
      const error = await token().catch((thrown) => thrown);
      assert.match(error.message, message);
      assert.doesNotMatch(inspect(error), /hunter2/);
    });
  }

  it('is killed when it hangs', async () => {
    const server = { name: 'main', server: 'https://kube.test', skipTLSVerify: false };
    const plugin = new ExecPlugin({ command: 'sleep', args: ['600'] }, server, { PATH: process.env.PATH }, 100);
    await assert.rejects(plugin.credentials(), /sleep did not finish within/);
  });
});

describe("a kubeconfig's other credentials", () => {
  it('include a username and password', async () => {
    const { kube } = await cluster({ username: 'ci', password: 'pw' });
    assert.equal((await whoAmI(kube))?.authorization, `Basic ${btoa('ci:pw')}`);
  });

  it('include a client certificate, which may rotate', async () => {
    const [own, first, second] = [certificate('api', 'IP:127.0.0.1'), certificate('first'), certificate('second')];
    const server = `https://127.0.0.1:${await serveWhoAmI(own, first, second)}`;
    const user = { 'client-certificate': first.certFile, 'client-key': first.keyFile };
    const kube = connectKube({ kubeconfig: kubeconfigFile({ server, 'certificate-authority': own.certFile }, user) });
    assert.deepEqual(await whoAmI(kube), { client: 'first' });
    copyFileSync(second.certFile, first.certFile);
    copyFileSync(second.keyFile, first.keyFile);
    assert.deepEqual(await whoAmI(kube), { client: 'second' });
  });
});
