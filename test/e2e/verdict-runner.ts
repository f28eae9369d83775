// Plays rollouts whose right verdict is known, on either node and through either transport.
import assert from 'node:assert/strict';
import type { V1PodList } from '@kubernetes/client-node';
import type { RolloutResult } from '../../src/domain/rollout/result.js';
import {
  concurrently,
  DEPLOY_TIMEOUT_SECONDS,
  MANAGED,
  removeApp,
  type Rig,
  type RigNode,
  sampleApp,
  type SampleOptions,
  sharedWorld,
  STAND_IN,
  type Transport,
  uniqueName,
  type World,
} from '../support/index.js';

/** `name` is for the case's app, which is removed afterwards. */
export type Case = (world: World, name: string) => Promise<unknown>;
export type Cases = Record<string, Case>;

const MAX_PODS_SHOWN = 4;

export const SHORT_GRACE = { ...MANAGED, 'slipway/grace': '4s' };

export const secondsTaken = ({ startedAt, finishedAt = '' }: RolloutResult): number =>
  (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000;

/** Deploys `tag` to a new app, and expects `code`, or `deployed`. Only a case with a `--timeout` may wait that out. */
export function ends(code: string, tag: string, options: SampleOptions = {}, ...flags: string[]) {
  return async (world: World, name: string): Promise<RolloutResult> => {
    await sampleApp(world.rig, { ...options, name });
    const result = await world.deploy(name, tag, ...flags);
    assert.equal(result.reason?.code ?? result.status, code, result.reason?.message);
    if (!flags.includes('--timeout')) assert.ok(secondsTaken(result) < DEPLOY_TIMEOUT_SECONDS, 'it took the timeout');
    return result;
  };
}

/** What it takes to understand a wrong verdict. */
async function describeApp(world: World, name: string): Promise<string> {
  const { items } = await world.rig.kube.get<V1PodList>('/api/v1/namespaces/default/pods');
  const pods = items.filter(({ metadata }) => metadata?.name?.startsWith(name)).slice(0, MAX_PODS_SHOWN);
  const results: RolloutResult[] = (await world.cli('list', name, '--json')).json ?? [];
  return [
    ...results.map((result) => `Result: ${JSON.stringify(result)}`),
    ...pods.map(({ metadata, status }) => `Pod ${metadata?.name}: ${JSON.stringify(status)}`),
  ].join('\n');
}

async function removeIfPresent(rig: Rig, name: string): Promise<void> {
  await removeApp(rig, name).catch((error: { status?: number }) => {
    if (error.status !== 404) throw error;
  });
}

async function play(world: World, verdictCase: Case): Promise<void> {
  const name = uniqueName();
  try {
    await verdictCase(world, name);
  } catch (cause) {
    throw new Error(`${cause}\n${await describeApp(world, name)}`, { cause });
  } finally {
    // Pods that go on crashing or being evicted would slow down the other cases.
    await removeIfPresent(world.rig, name);
  }
}

export function describeVerdicts(via: Transport, cases: Cases, node: RigNode = STAND_IN): void {
  describe(`verdicts on the ${node.kind} node through ${via}`, () => {
    let world: World;
    before(async function () {
      this.timeout(300_000);
      world = await sharedWorld(via, node);
    });
    const tests = Object.entries(cases).map(([title, verdictCase]) => [title, () => play(world, verdictCase)]);
    concurrently(Object.fromEntries(tests), { atOnce: node.kind === 'real' ? 4 : 6, seconds: 180 });
  });
}
