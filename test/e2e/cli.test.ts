import assert from 'node:assert/strict';
import {
  BIN,
  concurrently,
  freePort,
  pathWithTools,
  scratchDir,
  slipway,
  startDaemon,
  until,
} from '../support/index.js';

describe('the CLI by itself', () => {
  const nowhere = async () => ({ TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` });
  const misuses = [
    [['deploy', 'web'], /--image/],
    [['deploy', 'web', '--image', 'registry:5000/web'], /neither tag nor digest/],
    [['deploy', 'web', '--image', 'web:v2', '--timeout', 'soon'], /"soon" must be a duration/],
    [['deploy', 'web', '--image', 'web:v2', '--id', 'slipway-scheduler'], /cannot be an id/],
    [['deploy', 'web', '--image', 'web:v2', '--sock', '1m'], /Did you mean --soak/],
    [['list', '--status', 'green'], /not a status/],
    [['lock', '', '--reason', 'x'], /not an app/],
    [['launch'], /unknown command/],
  ];

  concurrently(
    {
      ...Object.fromEntries(
        misuses.map(([args, says]) => [
          `exits 2 with one sentence for ${args.join(' ')}`,
          async () => {
            const { code, stderr, stdout } = await slipway(args, await nowhere());
            assert.deepEqual([code, stdout, stderr.trimEnd().split('\n').length], [2, '', 1]);
            assert.match(stderr, says);
          },
        ]),
      ),

      async 'prints its version, and help with examples'() {
        assert.match((await slipway(['--version'])).stdout, /^\d+\.\d+\.\d+\n$/);
        assert.match((await slipway(['deploy', '--help'])).stdout, /Examples:\n {2}slipway deploy/);
      },

      async "prints the configuration file's schema, with or without --json"() {
        const [plain, asJson] = [await slipway(['config-schema']), await slipway(['config-schema', '--json'])];
        assert.deepEqual([plain.code, plain.stdout], [0, asJson.stdout]);
        assert.equal(asJson.json.properties.repositories.type, 'array');
      },

      async 'is aborted when Temporal is not there'() {
        const { code, json } = await slipway(['deploy', 'web', '--image', 'web:v2', '--json'], await nowhere());
        assert.deepEqual([code, json.status, json.reason.code], [3, 'aborted', 'temporal-unreachable']);
      },

      async 'runs a Temporal server of its own with --embedded, and stops it'() {
        const [dir, port, env] = [scratchDir('embedded'), await freePort(), await nowhere()];
        const settings = {
          PATH: pathWithTools(),
          SLIPWAY_DATA_DIR: dir,
          SLIPWAY_LISTEN: `127.0.0.1:${port}`,
          ARGO_URL: `http://127.0.0.1:${await freePort()}`,
          ARGO_TOKEN: 'unused',
        };
        const worker = startDaemon(process.execPath, [BIN, 'worker', '--embedded'], {
          logFile: `${dir}/worker.log`,
          env: { ...env, ...settings },
        });
        await worker.ready(async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).ok);
        assert.deepEqual((await slipway(['list', '--json'], env)).json, []);
        assert.equal(await worker.kill('SIGTERM'), 0);
        await until('Temporal to be gone', async () => (await slipway(['list'], env)).code === 3);
      },
    },
    { atOnce: 3 },
  );
});
