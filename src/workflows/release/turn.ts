// A stage's turn. Temporal runs one workflow of an id at a time, and ends a child with its parent, however that ends.
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  condition,
  defineSignal,
  isCancellation,
  ParentClosePolicy,
  setHandler,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';

const leaveSignal = defineSignal('leave');

/** Runs for as long as its parent, a release, has the stage. It keeps no state, so it may be terminated at any moment. */
export async function turn(): Promise<void> {
  let hasLeft = false;
  setHandler(leaveSignal, () => void (hasLeft = true));
  try {
    await condition(() => hasLeft);
  } catch (error) {
    if (!isCancellation(error)) throw error;
  }
}

export interface HeldTurn {
  kind: 'held';
  /** Does not wait. */
  leave(): void;
}

/** Undefined if another release has the turn. */
export async function takeTurn(service: string, stage: string): Promise<HeldTurn | undefined> {
  try {
    const handle = await startChild(turn, {
      workflowId: `slipway-turn-${service}/${stage}`,
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
      staticSummary: `\`${workflowInfo().workflowId}\` has \`${stage}\` of \`${service}\``,
    });
    return { kind: 'held', leave: () => void handle.signal(leaveSignal).catch(() => undefined) };
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
    throw error;
  }
}
