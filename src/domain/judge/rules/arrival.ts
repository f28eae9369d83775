import { followsTarget } from '../facts/revisions.js';
import type { JudgeInput, RolloutView } from '../facts/types.js';
import { type Finding, pass, type Wait, waitFor } from '../finding.js';
import { inBrackets, shortRevision } from '../messages.js';
import { isRunning } from '../operation.js';
import { blockingSync } from './sync-running.js';

export function changeHasArrived(view: RolloutView): Finding {
  const { arrival, expectation, observation, images, app, state, operation } = view;
  if (arrival.hasArrived) return pass();

  // An older sync that runs makes Argo CD report its revision again, although it has seen the commit.
  if (state.reached.arrived && operation && isRunning(operation)) return blockingSync(view, operation);

  const { change } = expectation;
  if (!change) {
    const awaited = images.missing.length > 0 ? images.missing : expectation.images;
    return waitFor(`${awaited.join(', ')} to be committed and synced`);
  }
  if (arrival.position === 'unknown') return waitForGit(view);
  const commit = `commit ${shortRevision(change.commit)}`;
  if (followsTarget(app, change)) return waitFor(`Argo CD to see ${commit}`);
  const through = observation.parent ? ` through ${observation.parent.metadata.name}` : '';
  return waitFor(`${commit} to reach the app${through}`);
}

export function waitForGit({ observation }: JudgeInput): Wait {
  const why = inBrackets(observation.failures?.['locate-revision']);
  return waitFor(`git to say what Argo CD's revision holds${why}`, { code: 'git-unreachable' });
}
