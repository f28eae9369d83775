// `status` and `cancel`, whose id may be a rollout's or a release's.
import type { Command } from 'commander';
import type { CancelOptions } from '../client.js';
import { UnknownRelease, UnknownRollout, UsageError } from '../domain/common/errors.js';
import { checkText } from '../domain/common/validation.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { stillShipsWarning } from '../domain/rollout/cancel.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { AUTHOR_OPTION, defaultAuthor } from './author.js';
import { command, type JsonFlag, withClient } from './command.js';
import { follow, printResult } from './follow.js';
import { followRelease, printRelease } from './follow-release.js';
import { printAnswer } from './terminal.js';

type Found = { kind: 'rollout'; result: RolloutResult } | { kind: 'release'; result: ReleaseResult };

/** Asks for the release only if there is no such rollout. */
async function rolloutOrRelease(
  id: string,
  rollout: () => Promise<RolloutResult>,
  release: () => Promise<ReleaseResult>,
): Promise<Found> {
  try {
    return { kind: 'rollout', result: await rollout() };
  } catch (error) {
    if (!(error instanceof UnknownRollout)) throw error;
  }
  try {
    return { kind: 'release', result: await release() };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    // The credential may lack a right, or the worker may be from before releases.
    if (!(error instanceof UnknownRelease))
      throw new UsageError(`There is no rollout ${id}. As for a release of that id: ${error.message}`);
    throw new UsageError(
      `There is no rollout ${id}, and no such release: "slipway list" and "slipway releases" show the ids.`,
    );
  }
}

const askedToStop = (id: string, withRollback: boolean): string =>
  `Asked ${id} to stop${withRollback ? ' and roll back' : ''}: "slipway status ${id} --follow" shows how it ends.`;

function describeCancel(result: RolloutResult, withRollback: boolean): string {
  const { id, app, status } = result;
  if (status !== 'running')
    return `${id} had already ended as ${status}, and stays so. To undo it, run "slipway rollback ${app}".`;
  return [askedToStop(id, withRollback), !withRollback && stillShipsWarning(result)].filter(Boolean).join('\n');
}

function describeReleaseCancel({ id, status, stages }: ReleaseResult, withRollback: boolean): string {
  const advice = 'To undo it in an app, run "slipway rollback APP".';
  if (status !== 'running') return `${id} had already ended as ${status}, and stays so. ${advice}`;
  const keeping = stages.filter((stage) => stage.status === 'passed' || (stage.status === 'running' && !withRollback));
  const kept =
    keeping.length > 0 && `What it has pushed for ${keeping.map(({ name }) => name).join(', ')} stays. ${advice}`;
  return [askedToStop(id, withRollback), kept].filter(Boolean).join('\n');
}

export function addStatusCommands(program: Command): void {
  command(program, 'status <id>', 'show one rollout or release, and exit as it did', [
    'status job-1742',
    'status job-1742 --follow',
  ])
    .option('--follow', 'wait for its end')
    .action(
      withClient(async (slipway, id: string, flags: JsonFlag & { follow?: boolean }) => {
        const { kind, result } = await rolloutOrRelease(
          id,
          () => slipway.status(id),
          () => slipway.releaseStatus(id),
        );
        if (kind === 'release') return (flags.follow ? followRelease : printRelease)(slipway, result, flags);
        return flags.follow ? follow(slipway, result, flags) : printResult(result, flags);
      }),
    );

  command(program, 'cancel <id>', 'stop a rollout or a release; what it has pushed stays in git', [
    'cancel job-1742',
    'cancel job-1742 --rollback',
  ])
    .option('--rollback', 'also roll back to the previous images; of a release, in the stage that is running')
    .option('--reason <text>', 'for the result and the audit trail')
    .option(...AUTHOR_OPTION)
    .action(
      withClient(
        async (slipway, id: string, { json, rollback, reason, author = defaultAuthor() }: JsonFlag & CancelOptions) => {
          const options = { rollback, author, ...(reason !== undefined && { reason: checkText('reason', reason) }) };
          const { kind, result } = await rolloutOrRelease(
            id,
            () => slipway.cancel(id, options),
            () => slipway.cancelRelease(id, options),
          );
          printAnswer(result, json, () =>
            kind === 'release'
              ? describeReleaseCancel(result, Boolean(rollback))
              : describeCancel(result, Boolean(rollback)),
          );
        },
      ),
    );
}
