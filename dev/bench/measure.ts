import { setTimeout as sleep } from 'node:timers/promises';
import { imageOf } from '../rig/apps.js';
import { type RigNode, startRig } from '../rig/rig.js';
import { BEARER, expectResult, World } from '../rig/world.js';

/** A row of the report. */
export interface Figure {
  work: string;
  measured: string;
  baseline: string;
  target?: { text: string; isMet: boolean };
}

/** `sized` shrinks a size or a number of repeats for a trial run. */
export type Benchmark = (sized: (full: number) => number) => Promise<Figure[]>;

export const now = (): number => performance.now() / 1000;
export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
export const formatCount = (count: number): string => count.toLocaleString('en-US');
export const duration = (seconds: number): string =>
  seconds < 0.5 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(2)} s`;
export const atMost = (limit: number, value: number, unit: string): Figure['target'] => ({
  text: `at most ${limit}${unit}`,
  isMet: value <= limit,
});

/** A time beside its baseline's, which `what` names. */
export function ratio(work: string, seconds: number, base: number, what: string, limit?: number): Figure {
  return {
    work,
    measured: `${duration(seconds)}, ${(seconds / base).toFixed(2)} times`,
    baseline: `${duration(base)} ${what}`,
    target: limit === undefined ? undefined : atMost(limit, seconds / base, ' times'),
  };
}

export async function series<T>(count: number, measure: (index: number) => T | Promise<T>): Promise<T[]> {
  const values: T[] = [];
  for (let index = 0; index < count; index++) values.push(await measure(index));
  return values;
}

export async function timed(work: () => unknown): Promise<number> {
  const started = now();
  await work();
  return now() - started;
}

/** The median time of each of two jobs. They take turns, so that a change in the machine's load reaches both. */
export async function alternate(
  rounds: number,
  one: (round: number) => Promise<number>,
  other: (round: number) => Promise<number>,
): Promise<[number, number]> {
  const pairs = await series(rounds, async (round) => [await one(round), await other(round)] as const);
  return [median(pairs.map(([first]) => first)), median(pairs.map(([, second]) => second))];
}

/** Argo CD goes on comparing for a moment after a sync, which must not count against the next measurement. */
export const coolDown = (): Promise<void> => sleep(1500);

/** The time of one `slipway deploy`, from the start of its process to its exit. */
export async function timeDeploy(world: World, name: string, tag: string): Promise<number> {
  const seconds = await timed(async () => expectResult(await world.deploy(name, tag), 'deployed'));
  await coolDown();
  return seconds;
}

/** Starts a rollout without the cost of a process. Returns its id. */
export async function submit(world: World, app: string, tag: string, more = {}): Promise<string> {
  const request = { app, images: [`${imageOf(app)}:${tag}`], timeout: '30m', ...more };
  const { code, json, text } = await world.http('POST', '/api/v1/rollouts', request, BEARER);
  if (code !== 202) throw new Error(`The worker answered ${code}: ${text}`);
  return json.id;
}

/** Each benchmark has a rig and a worker to itself, so that none measures what another left. */
export async function inNewWorld<T>(work: (world: World) => Promise<T>, node?: RigNode): Promise<T> {
  const rig = await startRig(node);
  const world = await (await World.create(rig)).startWorker();
  return work(world).finally(() => world.killWorker().then(rig.stop));
}
