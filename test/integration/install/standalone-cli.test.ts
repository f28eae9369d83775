import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { version } from '../../../src/version.js';
import { BIN, DEPLOY_TOKEN, type Env, output, run, scratchDir } from '../../support/index.js';
import { Served, servers } from '../http/served.js';
import { certificate, listen, serve } from '../kube/servers.js';

describe('the standalone CLI, as a worker serves it', () => {
  const serveWorker = servers();
  let cwd: string;
  let size: number;

  before(async () => {
    cwd = scratchDir('standalone');
    const served = await new Served().start();
    for (const name of ['slipway.cjs', 'slipway.cjs.sha256'])
      writeFileSync(`${cwd}/${name}`, (await served.get(`/cli/${name}`)).text);
    size = (await served.get('/cli/slipway.cjs')).text.length;
    await served.stop().then(() => served.ledger.close());
  });

  const cli = (env: Env, ...args: string[]) => run(process.execPath, ['slipway.cjs', ...args], { cwd, env });

  it('is small, knows its version, and has the checksum that is served beside it', async () => {
    assert.ok(size < 300_000, `${size} bytes`);
    assert.equal((await cli({}, '--version')).stdout, `${version}\n`);
    const checksum = createHash('sha256')
      .update(readFileSync(`${cwd}/slipway.cjs`))
      .digest('hex');
    assert.equal(readFileSync(`${cwd}/slipway.cjs.sha256`, 'utf8'), `${checksum}  slipway.cjs\n`);
  });

  it('calls a worker', async () => {
    const served = await serveWorker();
    const { code, stderr } = await cli({ SLIPWAY_URL: served.url, SLIPWAY_TOKEN: DEPLOY_TOKEN }, 'lock', '--reason=€');
    assert.equal(code, 0, stderr);
    assert.equal((await served.ledger.locks())[0].reason, '€');
  });

  it('names the way out for a command that needs Temporal or the server', async () => {
    const cases: [string[], RegExp][] = [
      [['deploy', 'shop', '--image=web:1'], /cannot reach Temporal: set SLIPWAY_URL/],
      [['worker'], /"slipway worker" needs the server's code.*package or image/],
      [['doctor'], /"slipway doctor" needs the server's code/],
    ];
    for (const [args, message] of cases) {
      const { code, stderr } = await cli({}, ...args);
      assert.equal(code, 2);
      assert.match(stderr, message);
    }
  });

  it('checks certificates, and trusts NODE_EXTRA_CA_CERTS', async () => {
    const { cert, key, certFile } = certificate('worker', 'IP:127.0.0.1');
    const server = createServer({ cert, key }, (_request, response) =>
      response.setHeader('slipway-version', '1').end('[]'),
    );
    const env = { SLIPWAY_URL: `https://127.0.0.1:${await listen(server)}` };
    const [trusting, distrusting] = await Promise.all([
      cli({ ...env, NODE_EXTRA_CA_CERTS: certFile }, 'locks'),
      cli(env, 'locks'),
    ]);
    assert.equal(trusting.stdout, 'Nothing is locked.\n');
    assert.match(distrusting.stderr, /Cannot reach .*self.signed certificate/);
  });

  it("sends a GitHub job's ID token without loading fetch or Temporal's SDK, as the package's CLI does", async () => {
    const tokens: unknown[] = [];
    const url = await serve((request, response) => {
      if (request.url.startsWith('/token')) return void response.end('{"value": "id-token"}');
      tokens.push(request.headers.authorization);
      response.setHeader('slipway-version', '1').end('[]');
    });
    const env = { SLIPWAY_URL: url, ACTIONS_ID_TOKEN_REQUEST_URL: `${url}/token`, ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'r' };
    writeFileSync(
      `${cwd}/loaded.cjs`,
      "process.on('exit', () => console.log([...process.moduleLoadList, ...Object.keys(require.cache)].join()));",
    );
    for (const file of ['slipway.cjs', BIN]) {
      const loaded = await output(process.execPath, ['-r', './loaded.cjs', file, 'locks'], { cwd, env });
      assert.match(loaded, /NativeModule http,/);
      assert.doesNotMatch(loaded, /undici|temporal-sdk/);
    }
    assert.deepEqual(tokens, ['Bearer id-token', 'Bearer id-token']);
  });
});
