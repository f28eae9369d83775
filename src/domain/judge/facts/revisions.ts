// Where the revisions that Argo CD names lie, seen from the rollout's commit.
import { type Application, type Source, sourcesOf } from '../../common/application.js';
import { SECOND } from '../../common/duration.js';
import { branchName, isCommitId, repositoryKey, type Target } from '../../common/files.js';
import { type Need, repeat } from '../needs.js';
import type { RevisionPosition } from '../observation.js';
import type { JudgeInput } from './types.js';

const ASK_GIT_EVERY = 5 * SECOND;

export interface LocatedRevision {
  /** Undefined until git has answered. */
  position?: RevisionPosition;
  needs: Need[];
}

/** Which of an app's sources follows the target; -1 if none does. */
function sourceIndex({ spec }: Application, { repoURL, branch }: Target): number {
  const branches = sourcesOf(spec).map((source) =>
    repositoryKey(source.repoURL) === repositoryKey(repoURL) ? branchName(source.targetRevision) : undefined,
  );
  const named = branches.indexOf(branchName(branch));
  return named >= 0 ? named : branches.indexOf('HEAD');
}

export const followsTarget = (app: Application, target: Target): boolean => sourceIndex(app, target) >= 0;

/** Of one revision per source of `app`, the commit in the change's repository. */
export function commitAmong({ expectation }: JudgeInput, app: Application, revisions: string[]): string | undefined {
  const revision = expectation.change && revisions[sourceIndex(app, expectation.change)];
  return revision && isCommitId(revision) ? revision : undefined;
}

export function locateRevision(input: JudgeInput, revision: string | undefined): LocatedRevision {
  const { expectation, baseline, observation } = input;
  if (revision === undefined) return { position: 'earlier', needs: [] };
  if (revision === expectation.change?.commit) return { position: 'own', needs: [] };

  const position = observation.positions?.[revision];
  if (position && position !== 'unknown') return { position, needs: [] };
  const wasThereBeforePush = expectation.change?.committed && baseline.revisions.includes(revision);
  if (!position && wasThereBeforePush) return { position: 'earlier', needs: [] };
  return { position, needs: [repeat(ASK_GIT_EVERY, { kind: 'locate-revision', revision, mayBeHead: false })] };
}

export const includesChange = (position: RevisionPosition | undefined): boolean =>
  position === 'own' || position === 'later';

/** Equal for equal values, whatever the order of their keys. */
function canonical(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const entries = Object.entries(value).flatMap(([key, inner]) => (inner === undefined ? [] : key + canonical(inner)));
  return `{${entries.sort().join()}}`;
}

/** Whether a comparison or a sync was made with the sources that the app's spec has now. */
export function usedPresentSpec({ spec }: Application, used: { source?: Source; sources?: Source[] } = {}): boolean {
  const sources = sourcesOf(used);
  return sources.length === 0 || canonical(sources) === canonical(sourcesOf(spec));
}
