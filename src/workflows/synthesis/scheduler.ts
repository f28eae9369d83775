import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ApplicationFailure,
  ChildWorkflowCancellationType,
  condition,
  continueAsNew,
  defineSignal,
  ParentClosePolicy,
  proxyActivities,
  setCurrentDetails,
  setHandler,
  startChild,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { PlannedOp, SchedulerState, SchedulingActivities } from '../../activities/synthesis/scheduling.js';
import { SCHEDULER_ID, WAKE_SIGNAL } from '../../domain/common/temporal-names.js';
import { synthesisRolloutId } from '../../domain/synthesis/resources.js';
import { synthesis } from './synthesis.js';

// Not local activities: after a crash their results are lost, and the same uuid could then go to another op.
const { planNext, dispatch } = proxyActivities<SchedulingActivities>({
  startToCloseTimeout: '10s',
  retry: { initialInterval: '500ms', maximumInterval: '5s' },
});

const MAX_HISTORY_LENGTH = 1000;
const PAUSE_AFTER_STALE_PLAN = 500;

async function startSynthesis({ composition, app, reason }: PlannedOp, uuid: string): Promise<void> {
  try {
    await startChild(synthesis, {
      workflowId: synthesisRolloutId(uuid),
      // `synthesisRepairer` starts a synthesis that is overdue, and that one may have ended by now.
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      args: [{ composition, uuid, app }],
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
      staticSummary: `${composition}: ${reason}`,
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

/** The singleton that dispatches one op at a time. The cluster holds the state, so it may be terminated at any moment. */
export async function scheduler(initialState: SchedulerState = {}): Promise<void> {
  if (workflowInfo().workflowId !== SCHEDULER_ID)
    throw ApplicationFailure.nonRetryable(`There is one scheduler, ${SCHEDULER_ID}, and the worker starts it.`);
  let state = initialState;
  let woken: boolean;
  setHandler(defineSignal(WAKE_SIGNAL), () => void (woken = true));

  while (workflowInfo().historyLength < MAX_HISTORY_LENGTH) {
    woken = false;
    const { op, sleep, details } = await planNext(state);
    setCurrentDetails(details);
    const uuid = uuid4();
    const stateAfterDispatch = op && (await dispatch(op, uuid));
    if (op && stateAfterDispatch) {
      state = { ...state, ...stateAfterDispatch };
      await startSynthesis(op, uuid);
    } else {
      await condition(() => woken, op ? PAUSE_AFTER_STALE_PLAN : sleep);
    }
  }
  await continueAsNew<typeof scheduler>(state);
}
