// A world: the built product on a rig, with a worker, a Temporal namespace and a data directory of its own.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { EXIT_CODES, type RolloutResult } from '../../src/domain/rollout/result.js';
import { imageOf } from './apps.js';
import type { Json } from './kube.js';
import { scratchDir } from './lifetime.js';
import { type Daemon, type Env, freePort, type Ran, run, startDaemon } from './processes.js';
import type { Rig } from './rig.js';
import { freshNamespace } from './temporal.js';
import { pathWithTools, tool } from './tools.js';

export const PROJECT_ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = `${PROJECT_ROOT}dist/bin.cjs`;
export const DEPLOY_TOKEN = 'local-deploy-token-0123456789abcdef';
export const BEARER = { authorization: `Bearer ${DEPLOY_TOKEN}` };
export const DEPLOY_TIMEOUT_SECONDS = 60;

/** How the worker reaches Argo CD. */
export type Transport = 'kubernetes' | 'api';

export interface WorldOptions {
  via?: Transport;
  /** Overrides the worker's settings. */
  env?: Env;
  /** The Temporal namespace. Default: a new one. */
  namespace?: string;
}

function parseJson(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Runs the built CLI with nothing but `env` and PATH. */
export async function slipway(args: string[], env: Env = {}): Promise<Ran & { json: Json }> {
  const ran = await run(process.execPath, [BIN, ...args], { env });
  return { ...ran, json: parseJson(ran.stdout) };
}

export class World {
  readonly dir = scratchDir('world');
  readonly url: string;
  readonly clientEnv: Env;
  readonly workerEnv: Env;
  /** The worker that was started last. */
  worker?: Daemon;

  private constructor(
    readonly rig: Rig,
    readonly namespace: string,
    port: number,
    { via = 'kubernetes', env }: WorldOptions,
  ) {
    this.url = `http://127.0.0.1:${port}`;
    this.clientEnv = { TEMPORAL_ADDRESS: rig.temporal.address, TEMPORAL_NAMESPACE: namespace, HOME: this.dir };
    this.workerEnv = {
      ...this.clientEnv,
      ...(via === 'api'
        ? { ARGO_URL: rig.argo.url, ARGO_TOKEN: rig.argo.token }
        : { KUBECONFIG: rig.kubernetes.kubeconfig }),
      PATH: pathWithTools(),
      SLIPWAY_DATA_DIR: `${this.dir}/data`,
      SLIPWAY_LISTEN: `127.0.0.1:${port}`,
      SLIPWAY_GIT_URL: rig.git.url,
      SLIPWAY_GIT_USERNAME: rig.git.username,
      SLIPWAY_GIT_PASSWORD: rig.git.password,
      SLIPWAY_DEPLOY_TOKEN: DEPLOY_TOKEN,
      ...env,
    };
  }

  /** Its worker is not started yet. Two worlds with one `namespace` and database are two workers of one installation. */
  static async create(rig: Rig, options: WorldOptions = {}): Promise<World> {
    assert.ok(existsSync(BIN), 'dist/ is missing: run `npm run build`.');
    return new World(rig, options.namespace ?? (await freshNamespace(rig.temporal.address)), await freePort(), options);
  }

  /** Starts the worker, with `env` over its settings, and waits until it is ready. */
  async startWorker(env: Env = {}): Promise<this> {
    const options = { logFile: `${this.dir}/worker.log`, env: { ...this.workerEnv, ...env } };
    this.worker = startDaemon(process.execPath, [BIN, 'worker'], options);
    await this.worker.ready(async () => (await fetch(`${this.url}/readyz`)).ok);
    return this;
  }

  /** Returns the exit code. */
  async killWorker(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null | undefined> {
    return this.worker?.kill(signal);
  }

  cli(...args: string[]): ReturnType<typeof slipway> {
    return slipway(args, this.clientEnv);
  }

  /** Runs a command with the worker's settings, and `env` over them. */
  asWorker(env: Env, ...args: string[]): ReturnType<typeof slipway> {
    return slipway(args, { ...this.workerEnv, ...env });
  }

  /** Runs a command that prints a result, and checks that its exit code agrees. */
  async result(...args: string[]): Promise<RolloutResult> {
    const { json, code, stderr } = await this.cli(...args, '--json');
    assert.ok(json, `no JSON result (exit ${code}): ${stderr}`);
    const result = json as RolloutResult;
    assert.equal(code, EXIT_CODES[result.status], `exit ${code} with status ${result.status}`);
    return result;
  }

  /** Deploys a tag of a sample app. */
  deploy(name: string, tag: string, ...flags: string[]): Promise<RolloutResult> {
    const timeout = flags.includes('--timeout') ? [] : ['--timeout', `${DEPLOY_TIMEOUT_SECONDS}s`];
    return this.result('deploy', name, '--image', `${imageOf(name)}:${tag}`, ...timeout, ...flags);
  }

  /** Calls the worker's HTTP API. */
  async http(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
    const content =
      body === undefined
        ? { headers }
        : { body: JSON.stringify(body), headers: { 'content-type': 'application/json', ...headers } };
    const response = await fetch(this.url + path, { method, ...content });
    const text = await response.text();
    return { code: response.status, headers: response.headers, text, json: parseJson(text) };
  }

  /** Runs Temporal's own CLI in this world's namespace. */
  temporal(...args: string[]): Promise<Ran> {
    return run(tool('temporal'), args, { env: this.clientEnv });
  }
}

export function expectResult(result: RolloutResult, status: RolloutResult['status'], code?: string): void {
  const actual = `${result.status}${result.reason ? ` (${result.reason.code}: ${result.reason.message})` : ''}`;
  assert.equal(result.status, status, `got ${actual}, expected ${status}`);
  if (code) assert.equal(result.reason?.code, code, `got ${actual}, expected ${code}`);
}
