import { covers } from '../../domain/rollout/blocks.js';
import { lockOn } from '../../domain/rollout/locks.js';
import type { MergeGuards } from '../../domain/rollout/pull-request.js';
import { type ImageWrite, isRollbackWrite } from '../../writeback/image-update.js';
import { readPrecedence } from '../supersede.js';
import type { PullRequestDependencies } from './types.js';

/**
 * As at admission, a rollback passes locks, and `--break-glass` passes locks and blocks.
 * The apps of a release's stage may share a file, so a lock on any of them holds each of their pull requests.
 */
export async function readGuards(dependencies: PullRequestDependencies, write: ImageWrite): Promise<MergeGuards> {
  const { ledger, registryProxy } = dependencies;
  const { rollout, step, images } = write;
  const [isWanted, precedence, locks, blocks] = await Promise.all([
    ledger.isWanted(rollout.id),
    readPrecedence(dependencies, { ...rollout, byPullRequest: true }, step),
    rollout.breakGlass || isRollbackWrite(write) ? [] : dependencies.locks(),
    rollout.breakGlass ? [] : ledger.blocks(),
  ]);
  return {
    isWanted,
    precedence,
    lock: [rollout.app, ...(rollout.release?.apps ?? [])].map((app) => lockOn(app, locks)).find(Boolean),
    block: blocks.find((block) => images.some((image) => covers(block, image, registryProxy))),
  };
}
