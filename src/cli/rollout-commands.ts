import type { Command } from 'commander';
import type { StartRequest } from '../client.js';
import { UsageError } from '../domain/common/errors.js';
import { checkStatus, type ListFilter } from '../domain/rollout/list-filter.js';
import { AUTHOR_OPTION, defaultAuthor } from './author.js';
import { checkOptionalApp, command, type JsonFlag, withClient } from './command.js';
import { type FollowFlags, startAndFollow } from './follow.js';
import { type SourceFlags, sourceOf, withSourceFlags } from './source.js';
import { rolloutsTable } from './tables.js';
import { printAnswer } from './terminal.js';

type RolloutFlags = FollowFlags &
  Omit<StartRequest, 'app' | 'images' | 'restore' | 'block' | 'source' | 'checks'> & { check?: string[] };
type DeployFlags = RolloutFlags & SourceFlags & { image?: string[] };
type RollbackFlags = RolloutFlags & { to?: string; block?: boolean; reason?: string };

function withRolloutFlags(rollout: Command): Command {
  return rollout
    .option('--timeout <duration>', "give up after this long; the soak comes on top (default: the worker's, 15m)")
    .option('--soak <duration>', 'it must stay healthy this long (default: slipway/soak, or 0s)')
    .option('--check <name...>', 'a check of the configuration file that must pass, beside those of slipway/checks')
    .option('--id <id>', "the rollout's id; the same id again attaches to that rollout")
    .option(...AUTHOR_OPTION)
    .option('--detach', 'do not wait for its end')
    .option('--cancel-on-interrupt', 'an interrupt cancels the rollout, instead of only ending this command');
}

function withWriteFlags(rollout: Command): Command {
  return withRolloutFlags(rollout)
    .option('--sync', 'start the sync where auto-sync is off')
    .option('--dry-run', 'show the diff and write nothing')
    .option('--branch <name>', 'push to this branch for a pull request, then watch for the merge')
    .option(
      '--pull-request <mode>',
      'open a pull request, and "merge" it or "wait" for a person to (default: slipway/pull-request)',
    )
    .option('--merge-timeout <duration>', 'close the pull request if it is not merged by then (default: 3d)')
    .option('--break-glass <reason>', 'pass a lock, a block or a needed approval; the reason is recorded');
}

function requestOf(
  app: string,
  { json, detach, cancelOnInterrupt, check, author = defaultAuthor(), ...flags }: RolloutFlags,
): StartRequest {
  return { app, author, ...flags, ...(check && { checks: check }) };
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
    .option('--pin', 'write tag@digest (default: slipway/pin)')
    .option('--no-write', 'only watch, until something else puts the images in git');
  withWriteFlags(withSourceFlags(deploy)).action(
    withClient((slipway, app: string, { image, write, sourceCommit, sourceTime, sourceUrl, ...flags }: DeployFlags) => {
      if (!image)
        throw new UsageError(`Name what to deploy, as in "slipway deploy ${app} --image ghcr.io/acme/checkout:1.4.2".`);
      const source = sourceOf({ sourceCommit, sourceTime, sourceUrl });
      return startAndFollow(
        slipway,
        { ...requestOf(app, flags), images: image, source, ...(!write && { write }) },
        flags,
      );
    }),
  );
}

function addRollback(program: Command): void {
  const rollback = command(program, 'rollback <app>', 'roll out the previous good images; locks do not stop it', [
    'rollback checkout',
    'rollback checkout --to job-1742',
    'rollback checkout --block --reason "INC-42"',
  ])
    .option('--to <id>', 'the images of this deployed rollout')
    .option('--block', 'also refuse the version that it leaves, in every app, until "slipway unblock"')
    .option('--reason <text>', 'why, for the audit trail; with --block, also shown to whoever is refused');
  withWriteFlags(rollback).action(
    withClient((slipway, app: string, { to, block, reason, ...flags }: RollbackFlags) => {
      if (block && reason === undefined) throw new UsageError('Give --block and --reason TEXT together.');
      const rollingBack = block ? { restore: { to }, block: reason } : { restore: { to, reason } };
      return startAndFollow(slipway, { ...requestOf(app, flags), ...rollingBack }, flags);
    }),
  );
}

function addVerify(program: Command): void {
  const verify = command(program, 'verify <app>', 'exit 0 once a commit is synced and healthy; it writes nothing', [
    'verify checkout --revision "$(git rev-parse HEAD)"',
  ]).requiredOption('--revision <sha>', "a commit on the app's branch");
  withRolloutFlags(verify).action(
    withClient((slipway, app: string, flags: RolloutFlags) => startAndFollow(slipway, requestOf(app, flags), flags)),
  );
}

/** What is no number stays text, so that the worker refuses it. In JSON, NaN would become null. */
const numberOrText = (text: string): number | string => (Number.isFinite(Number(text)) ? Number(text) : text);

export function addRolloutCommands(program: Command): void {
  addDeploy(program);

  command(program, 'list [app]', 'list rollouts, newest first', ['list', 'list checkout --status failed --limit 5'])
    .option('--status <status>', 'only those with this status', checkStatus)
    .option('--since <time>', 'from then on: a duration ago such as 7d, a date or a time')
    .option('--until <time>', 'before then')
    .option('--before <id>', 'the next page: those older than this rollout')
    .option('--limit <n>', 'at most this many, up to 1000 (default: 20)', numberOrText)
    .action(
      withClient(async (slipway, app: string | undefined, { json, ...filter }: JsonFlag & Omit<ListFilter, 'app'>) =>
        printAnswer(await slipway.list({ app: checkOptionalApp(app), ...filter }), json, rolloutsTable),
      ),
    );

  addRollback(program);
  addVerify(program);
}
