// The demo's last part: one service through dev, staging and production.
import { imageOf } from '../rig/apps.js';
import { pipelinesSetting, sampleService, stagesWithApproval } from '../rig/services.js';
import type { World } from '../rig/world.js';
import { say, show } from './show.js';

const SERVICE = 'cart';

export const releaseOf = (tag: string): string =>
  `release ${SERVICE} --image ${imageOf(SERVICE)}:${tag} --id ${SERVICE}-${tag} --author ci`;

/** The worker's settings for it. */
export const prepareRelease = (): Record<string, string> =>
  pipelinesSetting([{ name: 'standard', services: [SERVICE], stages: stagesWithApproval() }]);

export async function showRelease(world: World): Promise<void> {
  const id = `${SERVICE}-v2`;
  say(
    `The service "${SERVICE}" has a pipeline: dev, staging, and prod, which needs an approval. CI releases a good version.`,
  );
  await sampleService(world.rig, SERVICE);
  await show(world, `${releaseOf('v2')} --until staging`);
  await show(world, 'releases');
  say('It waits for a person other than its author, for up to a week.');
  await show(world, `approve ${id} --stage prod --author on-call`);
  await show(world, `status ${id} --follow`);

  say('Now a version that crashes. It stops at dev, which goes back. Staging and prod never see it.');
  await show(world, releaseOf('v3-crash'), 1);
  await show(world, 'releases');
}
