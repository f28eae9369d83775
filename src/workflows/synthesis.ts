import { ActivityCancellationType, CancellationScope, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Ticket } from '../activities/synthesis/scheduling.js';
import type { SynthesisActivities, WriteOrder } from '../activities/synthesis/synthesize.js';
import { HOUR } from '../domain/common/duration.js';
import type { RolloutOptions } from '../domain/rollout/admission.js';
import { queuedResult } from '../domain/rollout/queued.js';
import { DEFAULT_TIMEOUT } from '../domain/rollout/request.js';
import type { Outcome, RolloutResult } from '../domain/rollout/result.js';
import { Interruptions, uninterrupted } from './interruptions.js';
import { rollBackIfAsked } from './roll-back.js';
import { promptly, until } from './steps.js';
import { Tracker } from './tracker.js';
import { verify } from './verify.js';
import { PUSH_OVERTIME, stoppable } from './write-images.js';

const { concludeSynthesis } = proxyActivities<SynthesisActivities>({
  startToCloseTimeout: '10s',
  // After that the repair of Compositions reads the verdict from this workflow's memo.
  scheduleToCloseTimeout: HOUR,
  retry: { maximumInterval: '5s' },
});

export interface SynthesisOrder extends Ticket {
  app: string;
}

/** Renders one Composition, commits the output, and has it judged like any rollout. The scheduler dispatches it. */
export async function synthesis(order: SynthesisOrder): Promise<RolloutResult> {
  const { workflowId, startTime } = workflowInfo();
  const queued = queuedResult(workflowId, { app: order.app, author: `Composition ${order.composition}` }, startTime);
  const run = new Synthesis(order, new Tracker({ ...queued, kind: 'synthesis' }), new Interruptions());
  return uninterrupted(() => run.toTheEnd());
}

class Synthesis {
  private terms?: RolloutOptions;
  /** Holds the output. It may be an earlier synthesis's, which leaves the rollback to this one. */
  private commit?: string;

  constructor(
    private readonly order: SynthesisOrder,
    private readonly tracker: Tracker,
    private readonly interruptions: Interruptions,
  ) {}

  async toTheEnd(): Promise<RolloutResult> {
    const { order, tracker, interruptions } = this;
    const outcome = await interruptions.during(() => this.rollOut());
    const { terms, commit } = this;
    if (terms && commit) {
      await rollBackIfAsked({ tracker, interruptions, terms }, outcome, (deadline) =>
        gitStep(deadline, 'Restore the last deployed output').restoreManifests(this.writeOrder(deadline), commit),
      );
    }
    const result = await tracker.finish(outcome);
    await concludeSynthesis(order, outcome).catch(() => undefined);
    return result;
  }

  private async rollOut(): Promise<Outcome> {
    const { order, tracker } = this;
    const began = Date.now();
    await tracker.enter('admitting');
    const terms = (this.terms = await promptly(began + DEFAULT_TIMEOUT, (steps) =>
      steps.admitSynthesis(order, order.app),
    ));
    const deadline = began + terms.timeout;
    const baseline = await promptly(deadline, (steps) => steps.recordBaseline(order.app));

    await tracker.enter('updating-git');
    const written = await stoppable(tracker.result.id, () =>
      gitStep(deadline, `Render and commit ${order.composition}`).renderAndCommit(this.writeOrder(deadline)),
    );
    if ('change' in written) {
      const { change, images, previousImages, warnings } = written;
      tracker.note({ images, previousImages, warnings });
      this.commit = change.commit;
      if (change.committed) tracker.note({ commit: change.commit, repository: change.repoURL });
    }
    const scope = CancellationScope.current();
    if (scope.consideredCancelled) await scope.cancelRequested;
    if (!('change' in written)) return written;

    await tracker.enter('verifying');
    return verify(tracker, { ...terms, ...written, deadline }, baseline);
  }

  private writeOrder(deadline: number): WriteOrder {
    return { ...this.order, startedAt: this.tracker.result.startedAt, deadline };
  }
}

/** A cancel waits for a push that is under way. */
function gitStep(deadline: number, summary: string): SynthesisActivities {
  return until(deadline + PUSH_OVERTIME, {
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    summary,
  });
}
