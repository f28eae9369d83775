// `release --until STAGE`.
import type { Slipway, StartReleaseRequest } from '../client.js';
import { quoted, UnknownRelease, UsageError } from '../domain/common/errors.js';
import type { ReleaseResult, StageResult } from '../domain/release/result.js';

function whyUnknown(stages: { name: string }[], until: string): string | undefined {
  const names = stages.map(({ name }) => name);
  if (names.length === 0 || names.includes(until)) return undefined;
  return `--until names the stage ${quoted(until)}, which the pipeline does not have: use one of ${names.join(', ')}.`;
}

export function passedStage({ stages }: ReleaseResult, until: string | undefined): StageResult | undefined {
  return stages.find(({ name, status }) => name === until && status === 'passed');
}

/** For a pipeline that changed between `checkUntil` and the release's admission. */
export function whyNeverPasses({ id, stages }: ReleaseResult, until: string): string | undefined {
  const problem = whyUnknown(stages, until);
  return problem && `${problem} The release was started: see "slipway status ${id}".`;
}

/** Throws a `UsageError`, before anything is started, if the release could never pass that stage. */
export async function checkUntil(
  slipway: Pick<Slipway, 'pipeline' | 'releaseStatus'>,
  { id, service, skip = [] }: StartReleaseRequest,
  until: string,
): Promise<void> {
  if (skip.includes(until)) throw new UsageError(`A skipped stage never passes: drop --until or --skip ${until}.`);
  // Without a pipeline, the release itself is refused.
  const problem = whyUnknown((await slipway.pipeline(service))?.stages ?? [], until);
  if (!problem) return;
  // A release keeps the pipeline that it started with.
  const existing = id === undefined ? undefined : await slipway.releaseStatus(id).catch(unlessUnknown);
  if (!existing?.stages.some(({ name }) => name === until)) throw new UsageError(problem);
}

function unlessUnknown(error: unknown): undefined {
  if (!(error instanceof UnknownRelease)) throw error;
}
