// Sends an approval or a rejection to a release's workflow, and learns whether it counted.
import { createHash, randomUUID } from 'node:crypto';
import { type Client, WorkflowNotFoundError, WorkflowUpdateRPCTimeoutOrCancelledError } from '@temporalio/client';
import { NotCounted, Outage, UsageError } from '../domain/common/errors.js';
import { DECIDE_UPDATE } from '../domain/common/temporal-names.js';
import { checkText } from '../domain/common/validation.js';
import type { DecideAnswer, DecideInput } from '../domain/release/request.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { mayHaveCounted } from './release-messages.js';
import { call } from './temporal-connection.js';
import type { DecisionOptions } from './types.js';

function checkedInput(action: DecideInput['action'], { author, subject, reason, stage }: DecisionOptions): DecideInput {
  const fields = { author, subject, reason, stage };
  for (const [name, text] of Object.entries(fields)) if (text !== undefined) checkText(name, text);
  if (action === 'reject' && reason === undefined) throw new UsageError('A rejection needs a reason: give one.');
  return { action, ...fields };
}

/**
 * Temporal answers an update whose id it knows with the first answer, also once the workflow has ended.
 * The input is part of the id, so that nobody gets the answer to another's request.
 */
function updateIdOf(requestId: string, input: DecideInput): string {
  return createHash('sha256')
    .update(JSON.stringify([checkText('request id', requestId), input]))
    .digest('hex');
}

/** Undefined if the workflow is not running. */
async function sendUpdate(
  client: Client,
  id: string,
  updateId: string,
  input: DecideInput,
): Promise<DecideAnswer | undefined> {
  try {
    return await client.workflow
      .getHandle(id)
      .executeUpdate<DecideAnswer, [DecideInput]>(DECIDE_UPDATE, { updateId, args: [input] });
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError)
      throw new Outage('no-worker', 'No worker answered in time: is "slipway worker" running?');
    throw error;
  }
}

/** `id` must be a release's. Throws `NotCounted` unless the decision counted. */
export async function decide(
  client: Client,
  id: string,
  action: DecideInput['action'],
  options: DecisionOptions,
): Promise<ReleaseResult> {
  const input = checkedInput(action, options);
  const updateId = updateIdOf(options.requestId ?? randomUUID(), input);
  const answer = await call(client, () => sendUpdate(client, id, updateId, input)).catch((error: unknown) => {
    throw error instanceof Outage ? mayHaveCounted(id, error) : error;
  });
  if (!answer)
    throw new NotCounted('not-waiting', `Release ${id} has ended, and takes no decision: see "slipway status ${id}".`);
  if (answer.kind === 'counted') return answer.release;
  throw answer.why === 'invalid' ? new UsageError(answer.message) : new NotCounted(answer.why, answer.message);
}
