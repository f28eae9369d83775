import { defineSignal, defineUpdate, log, setHandler } from '@temporalio/workflow';
import { DECIDE_UPDATE } from '../../domain/common/temporal-names.js';
import { countDecision, type Counting } from '../../domain/release/approval.js';
import type { ApprovalRule } from '../../domain/release/pipeline.js';
import type { DecideAnswer, DecideInput, DecisionRequest } from '../../domain/release/request.js';
import type { Actor } from '../../domain/rollout/actor.js';
import type { ReleaseInterruptions } from './interruptions.js';
import type { ReleaseReporter } from './reporter.js';

const decideUpdate = defineUpdate<DecideAnswer, [DecideInput]>(DECIDE_UPDATE);

/** Takes approvals and rejections: the `approve` and `reject` signals, and the `decide` update. */
export class Decisions {
  private open?: { stage: string; rule: ApprovalRule; approvers: Actor[] };

  constructor(
    private readonly status: ReleaseReporter,
    private readonly interruptions: ReleaseInterruptions,
  ) {
    for (const action of ['approve', 'reject'] as const)
      setHandler(defineSignal<[DecisionRequest?]>(action), (request) => this.onSignal(action, request));
    setHandler(decideUpdate, async (input) => {
      const counting = this.decide(input);
      if (counting.kind === 'not-counted') return counting;
      await status.untilShown();
      return { kind: 'counted', release: status.result };
    });
  }

  /** From now on decisions count, for this stage alone. */
  openFor(stage: string, rule: ApprovalRule): void {
    this.open = { stage, rule, approvers: [] };
  }

  /** The API never sends a signal, so no credential stands behind its `subject`. */
  private onSignal(action: DecideInput['action'], request: DecisionRequest | undefined): void {
    const { author, subject, reason, stage } = request ?? {};
    const counting = this.decide({ action, author: author ?? subject, reason, stage });
    if (counting.kind === 'not-counted') log.info(`did not count the signal ${action}`, { why: counting.message });
  }

  private decide(input: DecideInput): Counting {
    const { status, open } = this;
    const ballot = open && !this.interruptions.canceller ? { ...open, stage: status.stage(open.stage) } : undefined;
    const counting = countDecision(status.result, ballot, input, Date.now());
    if (counting.kind === 'not-counted') return counting;

    const { stage, decision } = counting;
    const { action } = input;
    const actor = { author: input.author ?? undefined, subject: input.subject ?? undefined };
    if (action === 'approve') open?.approvers.push(actor);
    const fields = action === 'approve' ? { approvals: [...stage.approvals, decision] } : { rejection: decision };
    status.updateStage(stage.name, fields);
    status.addAction(stage, { action, actor, at: decision.at, reason: decision.reason });
    return counting;
  }
}
