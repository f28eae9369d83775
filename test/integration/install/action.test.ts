// Where the Action gets its CLI from. test/e2e/action.test.ts has real deploys.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import { downloadCli, whyNotTrusted } from '../../../scripts/action/download.js';
import { actionCheckout, runSteps } from '../../support/action.js';
import { DEPLOY_TOKEN, PROJECT_ROOT, until } from '../../support/index.js';
import { servers } from '../http/served.js';
import { certificate, listen, serve } from '../kube/servers.js';

const DEPLOY = { app: 'shop', images: 'web:1', id: 'r', token: DEPLOY_TOKEN };
const OTHER_CHECKSUM = 'a'.repeat(64);
const AS_WORKER = { 'slipway-version': '1', 'content-type': 'text/javascript' };

describe("the Action's trust in a worker's address", () => {
  const noChecks = { NODE_TLS_REJECT_UNAUTHORIZED: '0' };
  const cases: [string, string[], object, RegExp | undefined][] = [
    ['https://slipway.example/prefix', [], {}, undefined],
    ['http://localhost:8080', [], {}, undefined],
    ['http://[::1]:8080', [], {}, undefined],
    ['http://slipway.example', [OTHER_CHECKSUM], {}, undefined],
    ['http://slipway.example', [], {}, /not https/],
    ['http://127.0.0.1.example', [], {}, /not https/],
    ['http://localhost.example', [], {}, /not https/],
    ['https://slipway.example', [], noChecks, /NODE_TLS_REJECT_UNAUTHORIZED/],
    ['https://ci:secret@slipway.example', [], {}, /not a worker's address/],
    ['slipway:8080', [OTHER_CHECKSUM], {}, /not a worker's address/],
  ];
  for (const [url, checksums, env, why] of cases) {
    it(`${why ? 'is withheld from' : 'is given to'} ${url}${checksums.length ? ' with a checksum' : ''}`, () =>
      assert.match(whyNotTrusted(url, checksums, env) ?? '', why ?? /^$/));
  }
});

describe("the Action's download", () => {
  const cases: Record<string, [RequestListener, RegExp]> = {
    "an older worker's 404": [(_request, response) => response.writeHead(404, AS_WORKER).end('{}'), /HTTP 404/],
    'a script from another server': [
      (_request, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end('1'),
      /HTTP 200 without the CLI/,
    ],
    "the worker's page": [
      (_request, response) => response.writeHead(200, { ...AS_WORKER, 'content-type': 'text/html' }).end('<p>'),
      /HTTP 200 without the CLI/,
    ],
    'a redirect': [
      ({ url }, response) =>
        response.writeHead(url === '/moved' ? 200 : 302, { ...AS_WORKER, location: '/moved' }).end(),
      /HTTP 302/,
    ],
    'a file that is cut off': [
      ({ socket }, response) =>
        response.writeHead(200, { ...AS_WORKER, 'content-length': 9 }).write('1', () => socket.end()),
      /download failed/,
    ],
    'a file that is too large': [
      (_request, response) => response.writeHead(200, AS_WORKER).end(Buffer.alloc(5_000_001)),
      /more than 5000000 bytes/,
    ],
  };
  for (const [name, [answer, why]] of Object.entries(cases)) {
    it(`does not take ${name}`, async () => assert.match((await downloadCli(await serve(answer), [], {})).why, why));
  }
});

describe("the Action's step", () => {
  const serveWorker = servers();
  const checksum = () => readFileSync(`${PROJECT_ROOT}dist/slipway.cjs.sha256`, 'utf8').slice(0, 64);

  /** A worker whose rollout `r` has ended. */
  async function workerThatEnds(outcome = { status: 'deployed' }) {
    const served = await serveWorker();
    await served.put({ id: 'r', app: 'argocd/shop', images: ['web:1'], commit: 'c0ffee' }, outcome);
    return served;
  }

  it("runs the worker's CLI, builds nothing, gives each output, and leaves no file", async () => {
    const { url } = await workerThatEnds();
    const inputs = { ...DEPLOY, url: `${url}/`, 'cli-sha256': `${OTHER_CHECKSUM},\r\n${checksum().toUpperCase()}\n` };
    const { code, stdout, outputs, hasBuilt, temporary } = await runSteps(actionCheckout(), inputs);
    assert.deepEqual([code, hasBuilt, readdirSync(temporary)], [0, false, []], stdout);
    const { result, ...others } = outputs;
    assert.deepEqual(
      [others, JSON.parse(result).app],
      [{ id: 'r', status: 'deployed', commit: 'c0ffee' }, 'argocd/shop'],
    );
  });

  it('passes on each input of a deploy, in any case, and ignores one that action.yml lacks', async () => {
    const served = await workerThatEnds();
    const inputs = { timeout: '2m', soak: '1m', rollback: 'false', sync: 'true', 'Dry-Run': 'true', pin: 'true' };
    const more = { check: 'smoke', author: 'ann', 'break-glass': 'why', 'source-commit': 'abcdef1', stray: 'x' };
    const { stdout } = await runSteps(actionCheckout(), { ...DEPLOY, ...inputs, ...more }, { SLIPWAY_URL: served.url });
    assert.deepEqual(
      JSON.parse(JSON.stringify(served.started, (name, value) => (name === 'subject' ? undefined : value))),
      [
        {
          ...{ id: 'r', app: 'shop', images: ['web:1'], timeout: '2m', soak: '1m', rollback: false, sync: true },
          ...{
            dryRun: true,
            pin: true,
            checks: ['smoke'],
            author: 'ann',
            breakGlass: 'why',
            source: { commit: 'abcdef1' },
          },
        },
      ],
      stdout,
    );
  });

  it('runs nothing that has another checksum', async () => {
    const served = await workerThatEnds();
    const ran = await runSteps(actionCheckout(), { ...DEPLOY, url: served.url, 'cli-sha256': OTHER_CHECKSUM });
    assert.deepEqual([ran.code, ran.hasBuilt, served.started], [2, false, []]);
    assert.match(ran.summary, new RegExp(`not started.*${checksum()}`, 's'));
  });

  it('builds when told to, or when the worker does not serve the CLI', async () => {
    const asked: string[] = [];
    const url = await serve((request, response) => {
      asked.push(`${request.url} ${request.headers.authorization}`);
      const isStart = request.method === 'POST';
      response
        .writeHead(isStart ? 202 : 404, { 'slipway-version': '0.1.0' })
        .end(JSON.stringify(isStart ? result : {}));
    });
    const result = (await workerThatEnds()).rollouts.get('r');
    const start = `/api/v1/rollouts Bearer ${DEPLOY_TOKEN}`;
    for (const [build, requests] of [
      ['true', [start]],
      ['', ['/cli/slipway.cjs undefined', start]],
    ]) {
      const { code, hasBuilt, outputs, stdout } = await runSteps(actionCheckout(), { ...DEPLOY, url, build });
      assert.deepEqual([code, hasBuilt, outputs.status, asked.splice(0)], [0, true, 'deployed', requests], stdout);
    }
  });

  it('runs code from an https address only if it trusts the certificate', async () => {
    const { cert, key, certFile } = certificate('worker', 'IP:127.0.0.1');
    const server = createServer({ cert, key }, (_request, response) =>
      response.writeHead(200, AS_WORKER).end('console.log("served code ran")'),
    );
    const inputs = { ...DEPLOY, url: `https://127.0.0.1:${await listen(server)}` };
    const checkout = actionCheckout();
    writeFileSync(`${checkout}/scripts/setup.js`, 'process.exit(1)');
    assert.match((await runSteps(checkout, inputs, { NODE_EXTRA_CA_CERTS: certFile })).stdout, /served code ran/);
    const { code, summary } = await runSteps(checkout, inputs);
    assert.equal(code, 3);
    assert.match(summary, /could not build.*download failed \(DEPTH_ZERO_SELF_SIGNED_CERT\)/);
  });

  it('does not pass if the served file does nothing', async () => {
    const url = await serve((_request, response) => response.writeHead(200, AS_WORKER).end());
    const { code, summary } = await runSteps(actionCheckout(), { ...DEPLOY, url });
    assert.equal(code, 3);
    assert.match(summary, /ended without a result/);
  });

  it("keeps a container's text from commanding the runner", async () => {
    const reason = { code: 'crash-loop', message: 'It said:\n::add-mask::x' };
    const { url } = await workerThatEnds({ status: 'failed', reason });
    const { code, stdout } = await runSteps(actionCheckout(), { ...DEPLOY, url });
    const [, token, inside, after] = /^::stop-commands::(.{36})$([^]*)^::\1::\n([^]*)/m.exec(stdout);
    assert.match(inside, /^ *::add-mask::x$/m);
    assert.deepEqual(
      [code, inside.includes(token), after],
      [1, false, '::error title=slipway::It said:%0A::add-mask::x\n'],
    );
  });

  it('stops following when the job is cancelled, and does not pass', async () => {
    const served = await serveWorker();
    const running = runSteps(actionCheckout(), { ...DEPLOY, url: served.url });
    await until('the poll', () => served.followers === 1);
    running.child.kill('SIGINT');
    const { code, outputs } = await running;
    assert.deepEqual([code, outputs.status], [130, 'running']);
  });

  it('says what is wrong with an input', async () => {
    const { url } = await serveWorker();
    for (const [input, message] of [
      [{ app: '--help' }, /is not an app/],
      [{ build: 'yes' }, /build must be true or false/],
      [{ 'cli-sha256': `${OTHER_CHECKSUM}  slipway.cjs` }, /without a file name/],
    ]) {
      const { code, summary, outputs } = await runSteps(actionCheckout(), { ...DEPLOY, url, ...input });
      assert.deepEqual([code, outputs.id], [2, '']);
      assert.match(summary, /^### slipway: not started/);
      assert.match(summary, message);
    }
  });
});
