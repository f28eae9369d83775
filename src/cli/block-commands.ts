import type { Command } from 'commander';
import { checkText } from '../domain/common/validation.js';
import { describeBlock } from '../domain/rollout/blocks.js';
import { checkImages } from '../domain/rollout/request.js';
import { AUTHOR_OPTION, defaultAuthor } from './author.js';
import { command, type JsonFlag, withClient } from './command.js';
import { printAnswer } from './terminal.js';

type Flags = JsonFlag & { author?: string };

export function addBlockCommands(program: Command): void {
  command(program, 'block <image>', 'refuse one version of an image, in every app', [
    'block ghcr.io/acme/checkout:1.4.2 --reason "INC-42"',
  ])
    .requiredOption('--reason <text>', 'shown to whoever is refused')
    .option(...AUTHOR_OPTION)
    .action(
      withClient(
        async (slipway, image: string, { json, reason, author = defaultAuthor() }: Flags & { reason: string }) => {
          checkImages([image]);
          printAnswer(await slipway.block({ image, reason: checkText('reason', reason), author }), json, describeBlock);
        },
      ),
    );

  command(program, 'unblock <image>', 'lift the block of a version', ['unblock ghcr.io/acme/checkout:1.4.2'])
    .option('--reason <text>', 'for the audit trail')
    .option(...AUTHOR_OPTION)
    .action(
      withClient(
        async (slipway, image: string, { json, reason, author = defaultAuthor() }: Flags & { reason?: string }) => {
          checkImages([image]);
          printAnswer(await slipway.unblock(image, { reason, author }), json, ({ removed }) =>
            removed ? 'The block is lifted.' : 'There was no such block: "slipway blocks" lists them.',
          );
        },
      ),
    );

  command(program, 'blocks', 'show the blocked versions', ['blocks']).action(
    withClient(async (slipway, { json }: JsonFlag) =>
      printAnswer(
        await slipway.blocks(),
        json,
        (blocks) => blocks.map(describeBlock).join('\n') || 'Nothing is blocked.',
      ),
    ),
  );
}
