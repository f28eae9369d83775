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
  workflowInfo,
} from '@temporalio/workflow';
import type { StatusActivities, StatusReceipt } from '../../activities/record-status.js';
import { RESULT_MEMO } from '../../domain/common/temporal-names.js';
import { KIND_TRAITS } from '../../domain/rollout/kinds.js';
import type { RolloutEventName } from '../../domain/rollout/notices.js';
import { entered, finished, type Outcome, type Phase, type RolloutResult } from '../../domain/rollout/result.js';
import { setSearchAttributes } from '../search-attributes.js';
import { startNotification } from '../system/notify.js';
import { record } from '../system/record.js';
import { writesFinalStatusDurably } from './patches.js';

const statusQuery = defineQuery<RolloutResult>('status');

/** Runs within the workflow task, which Temporal may yet discard. Good for a phase, since any later status replaces it. */
const localStatusWrite = proxyLocalActivities<StatusActivities>({ startToCloseTimeout: '8s' });
/** Runs only once Temporal has kept the task that scheduled it. Needed for a final status, which the ledger never changes. */
const durableStatusWrite = proxyActivities<StatusActivities>({ startToCloseTimeout: '8s' });

/** Holds a rollout's result so far, and reports each phase to the ledger, Temporal's memo and UI, and the notifications. */
export class StatusReporter {
  private lastReceipt?: StatusReceipt;
  private hasNotifiedStart = false;

  constructor(public result: RolloutResult) {
    setHandler(statusQuery, () => this.result);
  }

  /** Changes the result, which is reported with the next phase. `warnings` are added to those that it has. */
  update({ warnings = [], ...fields }: Partial<RolloutResult>): void {
    this.result = { ...this.result, ...fields, warnings: [...new Set([...this.result.warnings, ...warnings])] };
  }

  async enterPhase(phase: Phase, fields: Partial<RolloutResult> = {}): Promise<void> {
    this.update(fields);
    await this.report(entered(this.result, phase, Date.now()), localStatusWrite);
    if (phase === 'admitting' || this.hasNotifiedStart) return;
    this.hasNotifiedStart = true;
    await this.notify('started');
  }

  /** Reports a change within the present phase. */
  async publish(fields: Partial<RolloutResult>): Promise<void> {
    this.update(fields);
    await this.report(this.result, localStatusWrite);
  }

  async finish({ status, reason }: Outcome): Promise<void> {
    const statusWrite = writesFinalStatusDurably(status) ? durableStatusWrite : localStatusWrite;
    const { saved } = await this.report(finished(this.result, { status, reason }, Date.now()), statusWrite);
    if (!saved) await this.startRecordWorkflow();
    await this.notify('finished');
  }

  /** `occasion` tells apart two events of the same name. */
  async notify(event: RolloutEventName, occasion?: string): Promise<void> {
    if (!this.lastReceipt?.notifies || KIND_TRAITS[this.result.kind].isDryRun) return;
    await startNotification(event, this.result, occasion);
  }

  /** Replaces the result, and leaves the ledger alone. */
  showInTemporal(result: RolloutResult): void {
    this.result = result;
    upsertMemo({ [RESULT_MEMO]: result });
    setCurrentDetails(markdownDetails(result));
    if (this.lastReceipt?.searchable) setSearchAttributes(result);
  }

  /** The ledger comes first, so that whoever has seen a status also finds it in `list`. */
  private async report(result: RolloutResult, statusWrite: StatusActivities): Promise<StatusReceipt> {
    const receipt = await CancellationScope.nonCancellable(() => statusWrite.recordStatus(result));
    this.lastReceipt = receipt;
    this.showInTemporal({ ...result, app: receipt.app });
    return receipt;
  }

  private async startRecordWorkflow(): Promise<void> {
    const workflowId = `slipway-record-${workflowInfo().runId}`;
    await CancellationScope.nonCancellable(() =>
      startChild(record, { workflowId, args: [this.result], parentClosePolicy: ParentClosePolicy.ABANDON }),
    );
  }
}

/** For the Temporal UI. It holds only validated names, and no free text. */
function markdownDetails({ app, images, phase, status, reason }: RolloutResult): string {
  const state = status === 'running' ? phase : `${status}${reason ? ` (${reason.code})` : ''}`;
  return [`**${state}** \`${app}\``, ...images.map((image) => `- \`${image}\``)].join('\n');
}
