import type { Client } from '@temporalio/client';
import type { Lock } from '../../domain/rollout/locks.js';
import type { Proposal } from '../../domain/rollout/pull-request.js';
import type { Forges } from '../../forge/types.js';
import type { Ledger } from '../../ledger/types.js';
import type { PlannerDependencies } from '../../writeback/image-planner.js';
import type { ImageWrite } from '../../writeback/image-update.js';

export interface PullRequestDependencies extends PlannerDependencies {
  temporal: Client;
  forges: Forges;
  ledger: Ledger;
  locks: () => Promise<Lock[]>;
}

/** Enough to find a pull request whose number may not be known. */
export interface PullRequestRef {
  repoURL: string;
  branch: string;
  base: string;
  number?: number;
}

/** An open pull request, and the write that made its commit. */
export interface ProposedWrite extends Required<PullRequestRef>, Proposal {
  write: ImageWrite;
  /** Those that the commit replaces. */
  previousImages: string[];
}
