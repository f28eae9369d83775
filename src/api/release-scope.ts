// Which apps a call about a release concerns: every app of its pipeline.
import { type Caller, may, mayForAllApps } from '../auth/caller.js';
import { UnknownRelease, UsageError } from '../domain/common/errors.js';
import { checkService } from '../domain/release/request.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { readRelease } from './read-release.js';
import type { ApiServices } from './types.js';

interface HasStages {
  stages: { apps: string[] }[];
}

export const appsIn = ({ stages }: HasStages): string[] => stages.flatMap(({ apps }) => apps);

/** Until its admission a release has no stages of its own. Empty if its service has no pipeline either. */
export function appsOf(release: ReleaseResult, { pipelineFor }: ApiServices): string[] {
  return appsIn(release.stages.length > 0 ? release : (pipelineFor(release.service) ?? release));
}

export async function appsOfRelease({ id }: { id: string }, services: ApiServices): Promise<string[]> {
  return appsOf(await readRelease(services, id), services);
}

/** A start with the id of an existing release attaches to that one, so it also concerns that one's apps. */
export async function appsOfStart(
  { id, service }: { id?: string; service: string },
  services: ApiServices,
): Promise<string[]> {
  const pipeline = services.pipelineFor(checkService(service));
  // Another worker may know a pipeline for it, whose apps nobody would have checked.
  if (!pipeline)
    throw new UsageError(
      `No pipeline takes the service ${service}: check its name, or add it to the worker's pipelines.`,
    );
  if (id === undefined) return appsIn(pipeline);
  try {
    return [...appsIn(pipeline), ...(await appsOfRelease({ id }, services))];
  } catch (error) {
    if (error instanceof UnknownRelease) return appsIn(pipeline);
    throw error;
  }
}

export function mayReadAll(caller: Caller, apps: string[]): boolean {
  return mayForAllApps(caller, 'read') || (apps.length > 0 && apps.every((app) => may(caller, 'read', app)));
}
