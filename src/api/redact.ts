import { type Caller, may } from '../auth/caller.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { releaseWithoutLogs } from '../domain/release/without-logs.js';
import { type RolloutResult, withoutLogs } from '../domain/rollout/result.js';

/** A pod's logs, and a dry run's diff, are only for those who may deploy the app, or release it if a release did. */
export function redactFor(caller: Caller, result: RolloutResult): RolloutResult {
  if (may(caller, 'deploy', result.app) || (result.release && may(caller, 'release', result.app))) return result;
  const { diff, ...rest } = withoutLogs(result);
  return rest;
}

/** As `redactFor`, where the right to release an app is as good as the right to deploy it. */
export function redactReleaseFor(caller: Caller, release: ReleaseResult): ReleaseResult {
  const mayChange = (app: string): boolean => may(caller, 'deploy', app) || may(caller, 'release', app);
  const stages = release.stages.map(({ diffs, ...stage }) => {
    const visible = diffs?.filter(({ app }) => mayChange(app));
    return visible?.length ? { ...stage, diffs: visible } : stage;
  });
  // Evidence does not say which app it is of.
  const apps = release.stages.flatMap((stage) => stage.apps);
  const mayReadLogs = apps.length > 0 && apps.every(mayChange);
  return { ...(mayReadLogs ? release : releaseWithoutLogs(release)), stages };
}
