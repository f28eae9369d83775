import { z } from 'zod';
import { mayForAllApps } from '../../auth/caller.js';
import { checkText } from '../../domain/common/validation.js';
import { covers } from '../../domain/rollout/blocks.js';
import { checkImages } from '../../domain/rollout/request.js';
import { actionEvent, isRepeatOf } from '../action-event.js';
import { defineOperation } from '../operation.js';
import { knownApps } from '../readable.js';
import { callerName } from '../record-action.js';
import * as schemas from '../schemas.js';

const image = z.string().describe('With its tag or digest.');

export const blockOperations = {
  blocks: defineOperation({
    summary: 'The versions that no app may be given',
    route: { method: 'GET', path: '/api/v1/blocks', operationId: 'listBlocks' },
    input: z.strictObject({}),
    output: z.array(schemas.block),
    permission: 'read',
    apps: () => 'filtered',
    async handle(_input, context) {
      const blocks = await context.ledger.blocks();
      if (blocks.length === 0 || mayForAllApps(context.caller, 'read')) return blocks;
      const { usesImage } = await knownApps(context);
      return blocks.filter((block) => usesImage(block.image));
    },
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
      const repeated = (await context.ledger.blocks()).find((one) => one.image === image && isRepeatOf(one, block));
      if (repeated) return repeated;
      await context.ledger.setBlock(block, actionEvent(context, { action: 'block', by, images: [image], reason }));
      context.log.info({ image, by, reason }, 'blocked');
      context.wakeReleases?.();
      return block;
    },
  }),

  unblock: defineOperation({
    summary: 'Lift each block that refuses this version',
    route: { method: 'DELETE', path: '/api/v1/blocks' },
    input: z.strictObject({ image, reason: z.string().optional(), author: z.string().optional() }),
    positional: 'image',
    output: z.object({ removed: z.boolean().describe('Whether there was such a block.') }),
    permission: 'lock',
    apps: () => 'all',
    async handle({ image, reason, author }, context) {
      const { ledger, registryProxy, log } = context;
      checkImages([image]);
      const by = callerName(context, author);
      const images = (await ledger.blocks())
        .filter((block) => covers(block, image, registryProxy))
        .map((block) => block.image);
      if (images.length === 0) return { removed: false };
      for (const blocked of images)
        await ledger.removeBlock(blocked, actionEvent(context, { action: 'unblock', by, images: [blocked], reason }));
      log.info({ images, by, reason }, 'unblocked');
      return { removed: true };
    },
  }),
};
