import { condition, defineQuery, setCurrentDetails, setHandler, upsertMemo } from '@temporalio/workflow';
import type { ReleaseActivities } from '../../activities/release/index.js';
import type { ReleaseReceipt } from '../../activities/release/record.js';
import { RESULT_MEMO } from '../../domain/common/temporal-names.js';
import { type ReleaseAction, releaseEvents } from '../../domain/release/events.js';
import {
  currentStage,
  finishedRelease,
  type ReleaseOutcome,
  type ReleaseResult,
  type StageResult,
} from '../../domain/release/result.js';
import type { AuditEvent } from '../../domain/rollout/events.js';
import type { ReleaseEventName } from '../../domain/rollout/notices.js';
import { setSearchAttributes } from '../search-attributes.js';
import { startReleaseNotification } from '../system/notify.js';
import { localOnce, remoteOnce, untilDone } from './activities.js';

const statusQuery = defineQuery<ReleaseResult>('status');

const MAX_WARNINGS = 100;

/** Holds a release's result so far, and reports it to the ledger, Temporal's memo and UI, and the notifications. */
export class ReleaseReporter {
  private receipt?: ReleaseReceipt;
  private unsavedEvents: AuditEvent[] = [];
  private savedVersion = 0;
  private shownVersion = 0;

  constructor(public result: ReleaseResult) {
    setHandler(statusQuery, () => this.result);
  }

  get hasUnsavedChanges(): boolean {
    return this.result.version > this.savedVersion;
  }

  stage(name: string): StageResult {
    const stage = this.result.stages.find((one) => one.name === name);
    if (!stage) throw new Error(`The release has no stage ${name}.`);
    return stage;
  }

  /** Changes the result, which the next `report` makes known. `warnings` are added to those that it has. */
  update({ warnings = [], ...fields }: Partial<ReleaseResult>): void {
    const allWarnings = [...new Set([...this.result.warnings, ...warnings])];
    // The last ones are kept, since they tell of a rollback that failed.
    const kept = allWarnings.slice(-MAX_WARNINGS);
    this.result = { ...this.result, ...fields, warnings: kept, version: this.result.version + 1 };
  }

  updateStage(name: string, fields: Partial<StageResult>): void {
    this.update({ stages: this.result.stages.map((stage) => (stage.name === name ? { ...stage, ...fields } : stage)) });
  }

  /** Notes what a person did, for the ledger's events. */
  addAction(stage: StageResult | undefined, action: ReleaseAction): void {
    this.unsavedEvents.push(...releaseEvents(this.result, stage, action));
    this.update({});
  }

  /** The ledger comes first, so that whoever has seen a status also finds it in `slipway releases`. */
  async report(): Promise<void> {
    await this.save();
    this.show();
  }

  /** Returns once the ledger has the result, which is how other releases learn of this one. */
  async save(activities: ReleaseActivities = localOnce): Promise<void> {
    let firstAttempt = activities;
    while (this.hasUnsavedChanges) {
      const [result, events] = [this.result, this.unsavedEvents.splice(0)];
      this.receipt = await firstAttempt.recordRelease(result, events).catch(() => {
        // Whoever follows the release need not wait for the ledger.
        this.show();
        return untilDone.recordRelease(result, events);
      });
      this.savedVersion = result.version;
      const { versionInLedger = -1 } = this.receipt;
      if (versionInLedger < this.result.version) continue;
      // Two runs of a task have written, and this may be the discarded one. Temporal runs an ordinary activity only for the other.
      firstAttempt = remoteOnce;
      this.result = { ...this.result, version: versionInLedger + 1 };
    }
  }

  /** Puts the result into Temporal's memo and UI, and leaves the ledger alone. */
  show(): void {
    const { result } = this;
    if (result.version === this.shownVersion) return;
    this.shownVersion = result.version;
    upsertMemo({ [RESULT_MEMO]: result });
    setCurrentDetails(markdownDetails(result));
    if (this.receipt?.searchable) setSearchAttributes({ ...result, app: result.service, phase: phaseOf(result) });
  }

  /** For a handler, whose change the runbook reports. */
  async untilShown(): Promise<void> {
    const { version } = this.result;
    await condition(() => this.shownVersion >= version);
  }

  /** Not by a local activity: Temporal may discard the task that runs one, and the ledger never changes a final status. */
  async finish(outcome: ReleaseOutcome): Promise<void> {
    this.result = finishedRelease(this.result, outcome, Date.now());
    // If this fails for good, the leader copies the result from the memo.
    await this.save(remoteOnce).catch(() => undefined);
    this.show();
    await this.notify('finished');
  }

  async notify(event: ReleaseEventName, stage?: string): Promise<void> {
    if (this.receipt?.notifies && !this.result.dryRun) await startReleaseNotification(event, this.result, stage);
  }
}

/** For the Temporal UI. It holds only validated names, and no free text. */
function markdownDetails({ service, images, status, reason, stages }: ReleaseResult): string {
  return [
    `**${status}${reason ? ` (${reason.code})` : ''}** \`${service}\` ${images.map((image) => `\`${image}\``).join(' ')}`,
    ...stages.map((stage) => `- \`${stage.name}\`: ${stage.status}`),
  ].join('\n');
}

function phaseOf(release: ReleaseResult): string {
  const stage = currentStage(release);
  if (stage) return `${stage.name}/${stage.status}`;
  return release.status === 'running' ? 'admitting' : 'done';
}
