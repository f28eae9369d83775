import { z } from 'zod';
import { checkText } from '../../domain/common/validation.js';
import { covers } from '../../domain/rollout/blocks.js';
import { checkImages } from '../../domain/rollout/request.js';
import { defineOperation } from '../operation.js';
import { callerName, recordAction } from '../record-action.js';
import * as schemas from '../schemas.js';

const image = z.string().describe('With its tag or digest.');

export const blockOperations = {
  blocks: defineOperation({
    summary: 'The versions that no app may be given',
    route: { method: 'GET', path: '/api/v1/blocks', operationId: 'listBlocks' },
    input: schemas.noInput,
    output: z.array(schemas.block),
    permission: 'read',
    // A block concerns every app, and so whichever the caller may read.
    apps: () => 'filtered',
    handle: (_input, { ledger }) => ledger.blocks(),
  }),

  block: defineOperation({
    summary: 'Refuse one version of an image, in every app',
    route: { method: 'POST', path: '/api/v1/blocks' },
    input: z.strictObject({ image, reason: z.string(), author: z.string().optional() }),
    output: schemas.block,
    permission: 'lock',
    apps: () => 'all',
    async handle({ image, reason, author }, context) {
      checkImages([image]);
      const by = callerName(context, author);
      const block = { image, reason: checkText('reason', reason), by, since: new Date().toISOString() };
      await context.ledger.setBlock(block);
      await recordAction(context, { action: 'block', by, images: [image], reason });
      context.wakeReleases?.();
      return block;
    },
  }),

  unblock: defineOperation({
    summary: 'Lift each block that refuses this version',
    route: { method: 'DELETE', path: '/api/v1/blocks' },
    input: z.strictObject({ image, author: z.string().optional() }),
    positional: 'image',
    output: z.object({ removed: z.boolean().describe('Whether there was such a block.') }),
    permission: 'lock',
    apps: () => 'all',
    async handle({ image, author }, context) {
      const { ledger, registryProxy } = context;
      checkImages([image]);
      const by = callerName(context, author);
      const images = (await ledger.blocks())
        .filter((block) => covers(block, image, registryProxy))
        .map((block) => block.image);
      if (images.length === 0) return { removed: false };
      for (const blocked of images) await ledger.removeBlock(blocked);
      await recordAction(context, { action: 'unblock', by, images });
      return { removed: true };
    },
  }),
};
