// Renders an Application's sources as Argo CD would.
import { createHash } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { LRUCache } from 'lru-cache';
import { MINUTE } from '../domain/common/duration.js';
import type { RenderJob } from '../domain/common/render-job.js';
import { type PreparedSource, type Rendering, splitDocuments } from '../manifests/index.js';
import type { JobResult } from '../render/job.js';
import { JobQueue } from '../render/job-queue.js';

/** For the whole process, since it is the machine that renders compete for. */
const queue = new JobQueue(Math.min(Math.max(availableParallelism(), 2), 4));

const MAX_CACHED_CHARACTERS = 32 * 1024 * 1024;
/** A render that never ends is not run again for this long. Not for good, since the machine may only have been busy. */
const REMEMBER_CUT_OFF_FOR = 5 * MINUTE;

const cache = new LRUCache<string, Rendering>({
  // Before and after, for each app of a burst.
  max: 10_000,
  maxSize: MAX_CACHED_CHARACTERS,
  sizeCalculation: (rendering) =>
    rendering.kind === 'rendered' ? rendering.documents.reduce((size, { length }) => size + length, 1) : 1,
});
const underWay = new Map<string, Promise<Rendering>>();

function keyOf({ files, links, ...settings }: RenderJob): string {
  const sizes = [...files].map(([path, { length }]) => [path, length]);
  const hash = createHash('sha256').update(JSON.stringify([settings, [...links], sizes]));
  for (const content of files.values()) hash.update(content);
  return hash.digest('base64');
}

function renderingOf(result: JobResult): Rendering {
  if (result.kind === 'printed') return { kind: 'rendered', documents: splitDocuments(result.output) };
  return { kind: result.kind === 'failed' ? 'failed' : 'unrenderable', reason: result.reason };
}

async function runAndCache({ app, job }: PreparedSource & { kind: 'job' }, key: string): Promise<Rendering> {
  const result = await queue.run(app, job);
  const rendering = renderingOf(result);
  // A missing program costs nothing to look for again.
  if (result.kind !== 'not-run')
    cache.set(key, rendering, { ttl: result.kind === 'cut-off' ? REMEMBER_CUT_OFF_FOR : 0 });
  return rendering;
}

/** Runs the program again, which shows a chart's random values, unless it has just been cut off on these very files. */
export async function render(source: PreparedSource): Promise<Rendering> {
  if (source.kind !== 'job') return source;
  const key = keyOf(source.job);
  const known = cache.get(key);
  return known?.kind === 'unrenderable' ? known : runAndCache(source, key);
}

/** Keyed by all that the program reads, so a commit to other files, or a push that is tried again, costs no render. */
export async function renderCached(source: PreparedSource): Promise<Rendering> {
  if (source.kind !== 'job') return source;
  const key = keyOf(source.job);
  const known = cache.get(key) ?? underWay.get(key);
  if (known) return known;
  const work = runAndCache(source, key).finally(() => underWay.delete(key));
  underWay.set(key, work);
  return work;
}
