import type { Client } from '@temporalio/client';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { finished, outcomeFor, type RolloutResult } from '../domain/rollout/result.js';
import type { Ledger } from '../ledger/types.js';

interface Dependencies {
  ledger: Ledger;
  temporal: Client;
  /** What Temporal says of a rollout; undefined if it has none of that id. */
  inTemporal: (id: string) => Promise<RolloutResult | undefined>;
  save: (result: RolloutResult) => Promise<void>;
}

const MAX_RUNNING = 100_000;

export async function runningIds(
  { workflowService, options: { namespace } }: Client,
  filter: string,
): Promise<Set<string>> {
  const query = `${filter} AND ExecutionStatus="Running"`;
  const ids = new Set<string>();
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await workflowService.listWorkflowExecutions({ namespace, query, pageSize: 1000, nextPageToken });
    for (const { execution } of page.executions) ids.add(execution?.workflowId ?? '');
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
  return ids;
}

/** Ends the ledger rows of workflows that were terminated, and so never wrote their last status. */
export async function reconcileLedger({ ledger, temporal, inTemporal, save }: Dependencies): Promise<void> {
  const rows = await ledger.list({ statuses: ['running'] }, MAX_RUNNING);
  if (rows.length === 0) return;
  // The list lags, so it only picks the rows to ask about.
  const running = await runningIds(temporal, `TaskQueue="${TASK_QUEUE}"`);
  for (const row of rows.filter(({ id }) => !running.has(id))) {
    const actual = await inTemporal(row.id);
    if (actual?.status === 'running') continue;
    const lost = outcomeFor(
      'terminated',
      'Temporal no longer knows this rollout: see what git and Argo CD hold, and deploy again if need be.',
    );
    const isAhead = actual?.startedAt === row.startedAt && actual.timeline.length > row.timeline.length;
    await save(
      isAhead
        ? actual
        : finished(
            row,
            actual?.reason?.code === 'terminated' ? outcomeFor('terminated', actual.reason.message) : lost,
            Date.now(),
          ),
    );
  }
}
