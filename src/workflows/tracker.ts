import { defineSearchAttributeKey } from '@temporalio/common';
import {
  CancellationScope,
  defineQuery,
  ParentClosePolicy,
  proxyActivities,
  proxyLocalActivities,
  setCurrentDetails,
  setHandler,
  startChild,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Recorded, StatusActivities } from '../activities/record-status.js';
import { RESULT_MEMO } from '../domain/common/temporal-names.js';
import { entered, finished, type Outcome, type Phase, type RolloutResult } from '../domain/rollout/result.js';
import { announce } from './notify.js';
import { record } from './record.js';

const statusQuery = defineQuery<RolloutResult>('status');

const atOnce = proxyLocalActivities<StatusActivities>({ startToCloseTimeout: '8s' });
/** Temporal may discard the task that brought an interruption, and the interruption with it. This runs only once it is kept. */
const onceKept = proxyActivities<StatusActivities>({ startToCloseTimeout: '8s' });

/** Temporal refuses a search attribute over 2 KB. */
const MAX_INDEXED_IMAGES = 3;

/** Markdown for the Temporal UI. Only checked names go in, and no free text. */
function details({ app, images, phase, status, reason }: RolloutResult): string {
  const state = status === 'running' ? phase : `${status}${reason ? ` (${reason.code})` : ''}`;
  return [`**${state}** \`${app}\``, ...images.map((image) => `- \`${image}\``)].join('\n');
}

function index({ app, status, phase, images }: RolloutResult): void {
  upsertSearchAttributes([
    { key: defineSearchAttributeKey('SlipwayApp', 'KEYWORD'), value: app },
    { key: defineSearchAttributeKey('SlipwayStatus', 'KEYWORD'), value: status },
    { key: defineSearchAttributeKey('SlipwayPhase', 'KEYWORD'), value: phase },
    { key: defineSearchAttributeKey('SlipwayImages', 'KEYWORD_LIST'), value: images.slice(0, MAX_INDEXED_IMAGES) },
  ]);
}

/** Holds a rollout's result so far, and tells the ledger, the Temporal UI, followers and subscribers of each phase. */
export class Tracker {
  private worker?: Recorded;
  private announced = false;

  constructor(public result: RolloutResult) {
    setHandler(statusQuery, () => this.result);
  }

  /** Changes the result; the next phase publishes it. Warnings are added to those it has. */
  note({ warnings = [], ...fields }: Partial<RolloutResult>): void {
    this.result = { ...this.result, ...fields, warnings: [...new Set([...this.result.warnings, ...warnings])] };
  }

  async enter(phase: Phase, fields: Partial<RolloutResult> = {}): Promise<void> {
    this.note(fields);
    await this.publish(entered(this.result, phase, Date.now()));
    if (phase === 'admitting' || this.announced) return;
    this.announced = true;
    await this.announce('started');
  }

  async finish(outcome: Outcome, fields: Partial<RolloutResult> = {}): Promise<RolloutResult> {
    this.note(fields);
    const { saved } = await this.publish(
      finished(this.result, { status: outcome.status, reason: outcome.reason }, Date.now()),
    );
    if (!saved) {
      const workflowId = `slipway-record-${workflowInfo().runId}`;
      await CancellationScope.nonCancellable(() =>
        startChild(record, { workflowId, args: [this.result], parentClosePolicy: ParentClosePolicy.ABANDON }),
      );
    }
    await this.announce('finished');
    return this.result;
  }

  /** Shows a result in Temporal alone. */
  show(result: RolloutResult): RolloutResult {
    this.result = result;
    upsertMemo({ [RESULT_MEMO]: result });
    setCurrentDetails(details(result));
    if (this.worker?.searchable) index(result);
    return result;
  }

  /** The ledger comes first, so that whoever has seen a status also finds it in `list`. */
  private async publish(result: RolloutResult): Promise<Recorded> {
    const steps = result.status === 'superseded' || result.status === 'cancelled' ? onceKept : atOnce;
    this.worker = await CancellationScope.nonCancellable(() => steps.recordStatus(result));
    this.show({ ...result, app: this.worker.app });
    return this.worker;
  }

  private async announce(event: 'started' | 'finished'): Promise<void> {
    if (this.worker?.notifies && this.result.kind !== 'plan')
      await CancellationScope.nonCancellable(() => announce(event, this.result));
  }
}
