// The CLI's start: a whole `slipway deploy` over HTTP, against a stand-in worker that answers at once.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { queuedResult } from '../../src/domain/rollout/queued.js';
import { finished } from '../../src/domain/rollout/result.js';
import { type Env, output } from '../rig/processes.js';
import { BIN, DEPLOY_TOKEN, PROJECT_ROOT } from '../rig/world.js';
import { alternate, type Benchmark, type Figure, ratio } from './measure.js';

const STANDALONE = `${PROJECT_ROOT}dist/slipway.cjs`;
const DEPLOY = ['deploy', 'shop', '--image', 'web:1'];
const BARE_REQUEST = "require('http').get(process.env.SLIPWAY_URL, (answer) => answer.resume())";

/** Node's arguments, and the target. */
const RUNS: Record<string, [args: string[], limit?: number]> = {
  'a deploy by the standalone CLI, over HTTP': [[STANDALONE, ...DEPLOY], 2],
  "a deploy by the package's CLI, over HTTP": [[BIN, ...DEPLOY], 2],
  "the standalone CLI's `--version`": [[STANDALONE, '--version']],
  'one `http.get`, without slipway': [['-e', BARE_REQUEST]],
};

/** Of all threads, in user and kernel mode, to the millisecond. */
async function processorSeconds(args: string[], env: Env): Promise<number> {
  const script = 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null 2>&1; } 2>&1';
  const [user, kernel] = (await output('bash', ['-c', script, 'bash', process.execPath, ...args], { env })).split(' ');
  return Number(user) + Number(kernel);
}

export const cli: Benchmark = async (sized) => {
  const queued = queuedResult('r', { app: 'shop', images: ['web:1'] }, new Date());
  const answer = JSON.stringify(finished(queued, { status: 'deployed' }, Date.now()));
  const worker = createServer((_request, response) => response.setHeader('slipway-version', '1').end(answer));
  await once(worker.listen(0, '127.0.0.1'), 'listening');
  const env = {
    SLIPWAY_URL: `http://127.0.0.1:${(worker.address() as AddressInfo).port}`,
    SLIPWAY_TOKEN: DEPLOY_TOKEN,
  };
  const figures: Figure[] = [];
  try {
    for (const [name, [args, limit]] of Object.entries(RUNS)) {
      const [seconds, bare] = await alternate(
        sized(51),
        () => processorSeconds(args, env),
        () => processorSeconds(['-e', '0'], env),
      );
      figures.push(ratio(`Processor time of ${name}`, seconds, bare, 'for `node -e 0`', limit));
    }
  } finally {
    worker.close();
  }
  return figures;
};
