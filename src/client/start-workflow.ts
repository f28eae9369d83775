import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { hasFreedId } from '../domain/rollout/freed-id.js';
import { call } from './temporal-connection.js';

interface NewWorkflow {
  type: string;
  id: string;
  input: object;
  /** For the Temporal UI, in Markdown. */
  summary: string;
}

/** For a workflow's summary. */
export function summarizeImages([first = '', ...others]: string[]): string {
  return `\`${first.slice(0, 120)}\`${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

/** False if the id is taken. */
async function start(
  client: Client,
  { type, id, input, summary }: NewWorkflow,
  workflowIdReusePolicy: 'REJECT_DUPLICATE' | 'ALLOW_DUPLICATE',
): Promise<boolean> {
  const options = {
    taskQueue: TASK_QUEUE,
    workflowId: id,
    args: [input],
    workflowIdReusePolicy,
    staticSummary: summary,
  };
  try {
    await call(client, () => client.workflow.start(type, options));
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/** Starts the workflow. If its id is taken, resolves with what `readExisting` finds under it. */
export async function startOnce<Result extends { reason?: { code: string } | null }>(
  client: Client,
  workflow: NewWorkflow,
  readExisting: () => Promise<Result | undefined>,
): Promise<'started' | Result | undefined> {
  if (await start(client, workflow, 'REJECT_DUPLICATE')) return 'started';
  const existing = await readExisting();
  if (!existing || !hasFreedId(existing)) return existing;
  return (await start(client, workflow, 'ALLOW_DUPLICATE')) ? 'started' : readExisting();
}
