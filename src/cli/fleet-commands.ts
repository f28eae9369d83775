import type { Command } from 'commander';
import { isAppPattern } from '../domain/common/app-id.js';
import { checkDuration, checkText } from '../domain/common/validation.js';
import { describeLock } from '../domain/rollout/locks.js';
import { AUTHOR_OPTION, defaultAuthor } from './author.js';
import { checkOptionalApp, command, type JsonFlag, withClient } from './command.js';
import { appsTable, compositionsTables, describeLocks } from './tables.js';
import { printAnswer } from './terminal.js';

type OptionalApp = string | undefined;

const checkLockTarget = (app: OptionalApp): OptionalApp => (isAppPattern(app) ? app : checkOptionalApp(app));

export function addFleetCommands(program: Command): void {
  command(program, 'apps [app]', 'show what runs where', ['apps', 'apps checkout --json']).action(
    withClient(async (slipway, app: OptionalApp, { json }: JsonFlag) =>
      printAnswer(await slipway.apps(checkOptionalApp(app)), json, appsTable),
    ),
  );

  command(program, 'lock [app]', 'refuse new rollouts of one app, of a pattern, or of all; rollbacks still pass', [
    'lock checkout --reason "stocktaking" --for 2h',
    `lock '*-prod' --reason "month end"`,
    'lock --reason "release freeze"',
  ])
    .requiredOption('--reason <text>', 'shown to whoever is refused')
    .option('--for <duration>', 'how long (default: until it is unlocked)')
    .option(...AUTHOR_OPTION)
    .action(
      withClient(
        async (slipway, app: OptionalApp, flags: JsonFlag & { reason: string; for?: string; author?: string }) => {
          const { json, reason, author = defaultAuthor() } = flags;
          if (flags.for !== undefined) checkDuration('length of a lock', flags.for);
          printAnswer(
            await slipway.lock({
              app: checkLockTarget(app),
              reason: checkText('reason', reason),
              for: flags.for,
              author,
            }),
            json,
            describeLock,
          );
        },
      ),
    );

  command(program, 'unlock [app]', 'lift the lock of one app or pattern, or the lock on all', [
    'unlock checkout',
    `unlock '*-prod'`,
    'unlock',
  ])
    .option('--reason <text>', 'for the audit trail')
    .option(...AUTHOR_OPTION)
    .action(
      withClient(
        async (
          slipway,
          app: OptionalApp,
          { json, reason, author = defaultAuthor() }: JsonFlag & { reason?: string; author?: string },
        ) =>
          printAnswer(await slipway.unlock(checkLockTarget(app), { reason, author }), json, ({ removed, remaining }) =>
            [
              removed ? 'The lock is lifted.' : 'There was no such lock.',
              ...remaining.map((lock) => `Still: ${describeLock(lock)}`),
            ].join('\n'),
          ),
      ),
    );

  command(program, 'locks', 'show the locks in force', ['locks']).action(
    withClient(async (slipway, { json }: JsonFlag) => printAnswer(await slipway.locks(), json, describeLocks)),
  );

  command(program, 'compositions', "show each Composition's state, and what the scheduler does next", [
    'compositions',
  ]).action(
    withClient(async (slipway, { json }: JsonFlag) =>
      printAnswer(await slipway.compositions(), json, compositionsTables),
    ),
  );
}
