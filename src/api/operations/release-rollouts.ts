import { z } from 'zod';
import { quoted, UsageError } from '../../domain/common/errors.js';
import { defineOperation } from '../operation.js';
import { readRelease } from '../read-release.js';
import { redactFor } from '../redact.js';
import { appsOfRelease } from '../release-scope.js';
import { recordedRollouts } from '../release-standing.js';
import { rollout } from '../schemas.js';

export const releaseRolloutOperations = {
  releaseRollouts: defineOperation({
    summary: "The recorded rollouts of one of a release's stages, each with what has since undone it",
    route: { method: 'GET', path: '/api/v1/releases/:id/rollouts', operationId: 'listReleaseRollouts' },
    input: z.strictObject({ id: z.string(), stage: z.string() }),
    positional: 'id',
    output: z.array(rollout),
    permission: 'read',
    // Whoever may start it may follow it.
    orPermission: 'release',
    apps: appsOfRelease,
    follows: ({ id }, services) => readRelease(services, id),
    async handle({ id, stage }, context) {
      const found = (await readRelease(context, id)).stages.find(({ name }) => name === stage);
      if (!found) throw new UsageError(`Release ${id} has no stage ${quoted(stage)}: see "slipway status ${id}".`);
      return (await recordedRollouts(context, found.rollouts)).map((result) => redactFor(context.caller, result));
    },
  }),
};
