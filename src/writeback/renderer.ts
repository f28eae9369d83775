// Renders an Application's sources as Argo CD would.
import { createHash } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { MINUTE } from '../domain/common/duration.js';
import { type PreparedSource, type Rendering, splitDocuments } from '../manifests/index.js';
import { type Job, runJob } from '../render/job.js';

/** For the whole process, since it is the machine that renders compete for. */
const limit = pLimit(Math.min(Math.max(availableParallelism(), 2), 4));

export async function render(source: PreparedSource): Promise<Rendering> {
  if (source.kind !== 'job') return source;
  const result = await limit(() => runJob(source.job));
  if (result.kind === 'printed') return { kind: 'rendered', documents: splitDocuments(result.output) };
  return { kind: result.kind === 'failed' ? 'failed' : 'unrenderable', reason: result.reason };
}

const MAX_CACHED_CHARACTERS = 32 * 1024 * 1024;
/** A missing program or a busy machine may soon be mended. Until then, a render that never ends is not run again. */
const RETRY_UNRENDERABLE_AFTER = MINUTE;

const cache = new LRUCache<string, Rendering>({
  max: 2000,
  maxSize: MAX_CACHED_CHARACTERS,
  sizeCalculation: (rendering) =>
    rendering.kind === 'rendered' ? rendering.documents.reduce((size, { length }) => size + length, 1) : 1,
});
const underWay = new Map<string, Promise<Rendering>>();

function keyOf({ files, links, ...settings }: Job): string {
  const sizes = [...files].map(([path, { length }]) => [path, length]);
  const hash = createHash('sha256').update(JSON.stringify([settings, [...links], sizes]));
  for (const content of files.values()) hash.update(content);
  return hash.digest('base64');
}

/** Keyed by all that the program reads, so a commit to other files, or a push that is tried again, costs no render. */
export async function renderCached(source: PreparedSource): Promise<Rendering> {
  if (source.kind !== 'job') return source;
  const key = keyOf(source.job);
  const known = cache.get(key) ?? underWay.get(key);
  if (known) return known;
  const work = render(source);
  underWay.set(key, work);
  const rendering = await work.finally(() => underWay.delete(key));
  cache.set(key, rendering, { ttl: rendering.kind === 'unrenderable' ? RETRY_UNRENDERABLE_AFTER : 0 });
  return rendering;
}
