// `release --until STAGE`.
import type { Slipway, StartReleaseRequest } from '../client.js';
import { quoted, UnknownRelease, UsageError } from '../domain/common/errors.js';
import { releaseOutcomeFor, type ReleaseResult } from '../domain/release/result.js';
import { describeUndoing } from '../domain/rollout/undone.js';

function whyUnknown(stages: { name: string }[], until: string): string | undefined {
  const names = stages.map(({ name }) => name);
  if (names.length === 0 || names.includes(until)) return undefined;
  return `--until names the stage ${quoted(until)}, which the pipeline does not have: use one of ${names.join(', ')}.`;
}

export function hasPassed({ stages }: ReleaseResult, until: string): boolean {
  return stages.some(({ name, status }) => name === until && status === 'passed');
}

/**
 * What a command that attaches after the stage has passed is told if the version has since left it, so that a CI job
 * that runs again is not green for a version that is gone. Undefined while the version stands.
 */
export async function supersededAt(
  slipway: Pick<Slipway, 'status'>,
  release: ReleaseResult,
  until: string,
): Promise<ReleaseResult | undefined> {
  const ids = release.stages.find(({ name }) => name === until)?.rollouts ?? [];
  const rollouts = await Promise.all(ids.map((id) => slipway.status(id)));
  const { app, undoneBy } = rollouts.find((rollout) => rollout.undoneBy) ?? {};
  if (!undoneBy) return undefined;
  const message = `Release ${release.id} passed ${until}, but in ${app} it has since been ${describeUndoing(undoneBy)}. To release its version again, use a new id.`;
  const goesOn = `The release itself goes on: see "slipway status ${release.id}".`;
  const warnings = release.status === 'running' ? [...release.warnings, goesOn] : release.warnings;
  return { ...release, ...releaseOutcomeFor('superseded', message), warnings };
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
