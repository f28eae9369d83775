// Renders an Application's sources as Argo CD would.
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { type PreparedSource, type Rendering, splitDocuments } from '../manifests/index.js';
import { runJob } from '../render/job.js';

/** For the whole process, since it is the machine that renders compete for. */
const limit = pLimit(Math.min(Math.max(availableParallelism(), 2), 4));

export async function render(source: PreparedSource): Promise<Rendering> {
  if (source.kind !== 'job') return source;
  const result = await limit(() => runJob(source.job));
  if (result.kind === 'printed') return { kind: 'rendered', documents: splitDocuments(result.output) };
  return { kind: result.kind === 'failed' ? 'failed' : 'unrenderable', reason: result.reason };
}
