// What both channels say of a release.
import type { ReleaseResult, StageResult } from '../domain/release/result.js';

/** The stage that a release has got to. Undefined if it was refused before the first, and once every one has passed. */
export function stageReached({ status, stages }: ReleaseResult): StageResult | undefined {
  if (status === 'refused' && stages.every(({ rollouts }) => rollouts.length === 0)) return undefined;
  const isAhead = ({ status }: StageResult): boolean => status !== 'passed' && status !== 'skipped';
  return stages.find(({ status }) => status === 'failed') ?? stages.find(isAhead);
}
