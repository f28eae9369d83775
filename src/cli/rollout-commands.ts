import type { Command } from 'commander';
import type { StartRequest } from '../client.js';
import { UsageError } from '../domain/common/errors.js';
import type { Status } from '../domain/rollout/result.js';
import { defaultAuthor } from './author.js';
import { checkOptionalApp, command, type JsonFlag, withClient } from './command.js';
import { follow, type FollowFlags, printResult, startAndFollow } from './follow.js';
import { rolloutsTable } from './tables.js';
import { printAnswer } from './terminal.js';

type RolloutFlags = FollowFlags & Omit<StartRequest, 'app' | 'images' | 'restore'>;

function withRolloutFlags(rollout: Command): Command {
  return rollout
    .option('--timeout <duration>', "give up after this long; the soak comes on top (default: the worker's, 15m)")
    .option('--soak <duration>', 'it must stay healthy this long (default: slipway/soak, or 0s)')
    .option('--sync', 'start the sync where auto-sync is off')
    .option('--dry-run', 'show the diff and write nothing')
    .option('--branch <name>', 'push to this branch for a pull request, then watch for the merge')
    .option('--id <id>', "the rollout's id; the same id again attaches to that rollout")
    .option('--author <name>', 'who to record (default: the CI user, or your login)')
    .option('--detach', 'do not wait for its end')
    .option('--cancel-on-interrupt', 'an interrupt cancels the rollout, instead of only ending this command');
}

function requestOf(
  app: string,
  { json, detach, cancelOnInterrupt, author = defaultAuthor(), ...flags }: RolloutFlags,
): StartRequest {
  return { app, author, ...flags };
}

function addDeploy(program: Command): void {
  const deploy = command(
    program,
    'deploy <app>',
    'roll images out to an app, and exit 0 once they are live and healthy',
    [
      'deploy checkout --image ghcr.io/acme/checkout:1.4.2',
      'deploy team-a/shop --image ghcr.io/acme/web:2.0 --image ghcr.io/acme/jobs:2.0 --soak 2m --rollback',
      'deploy checkout --image ghcr.io/acme/checkout:1.4.2 --dry-run',
    ],
  )
    .option('--image <ref...>', 'an image with its tag or digest; repeat it for several')
    .option('--rollback', 'if it fails, roll back to the previous images and verify those (default: slipway/rollback)')
    .option('--no-rollback', 'do not, whatever slipway/rollback says')
    .option('--no-write', 'only watch, until something else puts the images in git')
    .option('--break-glass <reason>', 'pass a lock; the reason is recorded');
  withRolloutFlags(deploy).action(
    withClient((slipway, app: string, { image, write, ...flags }: RolloutFlags & { image?: string[] }) => {
      if (!image)
        throw new UsageError(`Name what to deploy, as in "slipway deploy ${app} --image ghcr.io/acme/checkout:1.4.2".`);
      return startAndFollow(slipway, { ...requestOf(app, flags), images: image, ...(!write && { write }) }, flags);
    }),
  );
}

function addRollback(program: Command): void {
  const rollback = command(program, 'rollback <app>', 'roll out the previous good images; locks do not stop it', [
    'rollback checkout',
    'rollback checkout --to job-1742',
  ]).option('--to <id>', 'the images of this deployed rollout');
  withRolloutFlags(rollback).action(
    withClient((slipway, app: string, { to, ...flags }: RolloutFlags & { to?: string }) =>
      startAndFollow(slipway, { ...requestOf(app, flags), restore: { to } }, flags),
    ),
  );
}

export function addRolloutCommands(program: Command): void {
  addDeploy(program);

  command(program, 'status <id>', 'show one rollout, and exit as it did', [
    'status job-1742',
    'status job-1742 --follow',
  ])
    .option('--follow', 'wait for its end')
    .action(
      withClient(async (slipway, id: string, flags: JsonFlag & { follow?: boolean }) => {
        const result = await slipway.status(id);
        return flags.follow ? follow(slipway, result, flags) : printResult(result, flags);
      }),
    );

  command(program, 'list [app]', 'list rollouts, newest first', ['list', 'list checkout --status failed --limit 5'])
    .option('--status <status>', 'only those with this status')
    .option('--limit <n>', 'at most this many, up to 1000 (default: 20)', Number)
    .action(
      withClient(
        async (slipway, app: string | undefined, { json, ...filter }: JsonFlag & { status?: Status; limit?: number }) =>
          printAnswer(await slipway.list({ app: checkOptionalApp(app), ...filter }), json, rolloutsTable),
      ),
    );

  command(program, 'cancel <id>', 'stop a rollout; what it has pushed stays in git', [
    'cancel job-1742',
    'cancel job-1742 --rollback',
  ])
    .option('--rollback', 'also roll back to the previous images')
    .action(
      withClient(async (slipway, id: string, { json, rollback }: JsonFlag & { rollback?: boolean }) =>
        printAnswer(await slipway.cancel(id, { rollback }), json, ({ app, status }) =>
          status === 'running'
            ? `Asked ${id} to stop${rollback ? ' and roll back' : ''}: "slipway status ${id} --follow" shows how it ends.`
            : `${id} had already ended as ${status}, and stays so. To undo it, run "slipway rollback ${app}".`,
        ),
      ),
    );

  addRollback(program);
}
