import type { Command } from 'commander';
import { checkDuration, checkText } from '../domain/common/validation.js';
import { describeLock } from '../domain/rollout/locks.js';
import { defaultAuthor } from './author.js';
import { checkOptionalApp, command, type JsonFlag, withClient } from './command.js';
import { appsTable, compositionsTables, describeLocks } from './tables.js';
import { printAnswer } from './terminal.js';

type OptionalApp = string | undefined;

export function addFleetCommands(program: Command): void {
  command(program, 'apps [app]', 'show what runs where', ['apps', 'apps checkout --json']).action(
    withClient(async (slipway, app: OptionalApp, { json }: JsonFlag) =>
      printAnswer(await slipway.apps(checkOptionalApp(app)), json, appsTable),
    ),
  );

  command(program, 'lock [app]', 'refuse new rollouts of one app, or of all; rollbacks still pass', [
    'lock checkout --reason "stocktaking" --for 2h',
    'lock --reason "release freeze"',
  ])
    .requiredOption('--reason <text>', 'shown to whoever is refused')
    .option('--for <duration>', 'how long (default: until it is unlocked)')
    .option('--author <name>', 'who to record (default: the CI user, or your login)')
    .action(
      withClient(
        async (slipway, app: OptionalApp, flags: JsonFlag & { reason: string; for?: string; author?: string }) => {
          const { json, reason, author = defaultAuthor() } = flags;
          if (flags.for !== undefined) checkDuration('length of a lock', flags.for);
          printAnswer(
            await slipway.lock({
              app: checkOptionalApp(app),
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

  command(program, 'unlock [app]', "lift one app's lock, or the lock on all", ['unlock checkout', 'unlock']).action(
    withClient(async (slipway, app: OptionalApp, { json }: JsonFlag) =>
      printAnswer(await slipway.unlock(checkOptionalApp(app)), json, ({ removed, remaining }) =>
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
