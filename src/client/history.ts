// Reads a rollout or a release from its workflow's history, which needs no worker.
import type { Client, WorkflowHandle } from '@temporalio/client';
import { defaultPayloadConverter, type Payload } from '@temporalio/common';
import { tsToDate } from '@temporalio/common/time';
import { withAnySignal } from '../async.js';
import { RESULT_MEMO } from '../domain/common/temporal-names.js';
import { NO_WORKER, queuedFromInput } from '../domain/rollout/queued.js';
import { finished, outcomeFor, type RolloutResult } from '../domain/rollout/result.js';
import { areWorkersPolling } from './pollers.js';
import { call } from './temporal-connection.js';

type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

/** The reason with which a client terminates a workflow that no worker took. */
export const NO_WORKER_REASON = 'no-worker';

/** The server answers a long poll within 20 s. */
const POLL_TIMEOUT_MS = 30_000;
const GRPC_NOT_FOUND = 5;

export function decodePayload(payload: Payload | null | undefined): unknown {
  try {
    return payload ? defaultPayloadConverter.fromPayload(payload) : undefined;
  } catch {
    return undefined;
  }
}

const timeOf = ({ eventTime }: HistoryEvent): Date => tsToDate(eventTime ?? {});

/** Why the workflow closed without returning, if this event says that it did. */
function whyClosedEarly(event: HistoryEvent): string | undefined {
  if (event.workflowExecutionTerminatedEventAttributes)
    return event.workflowExecutionTerminatedEventAttributes.reason || 'terminated';
  if (event.workflowExecutionTimedOutEventAttributes) return "Temporal's execution timeout";
  if (event.workflowExecutionCanceledEventAttributes) return 'cancelled';
  return event.workflowExecutionFailedEventAttributes?.failure?.message ?? undefined;
}

/** Folds a workflow's events into its result so far. */
export abstract class ResultReader<Result extends { status: string }> {
  /** Undefined while nothing is read, and for a workflow of another type. */
  result?: Result;
  input: unknown;
  /** Whether another workflow started this one. */
  isChild = false;
  /** Whether a worker has begun the workflow. */
  isTaken = false;
  /** Whether no further event can be read. */
  isExhausted = false;
  private nextPageToken?: Uint8Array;

  constructor(
    private readonly client: Client,
    protected readonly id: string,
  ) {}

  protected abstract readonly workflowTypes: string[];
  /** The result before the workflow has written its memo. */
  protected abstract queued(startedAt: Date): Result;
  /** The result of a workflow that closed without returning. */
  protected abstract closedEarly(result: Result, cause: string, at: number): Result;

  /** Waits for the next events and reads them, unless `signal` fires first. */
  async waitForEvents(signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    // The SDK never removes its listener, so each call gets a signal of its own.
    await withAnySignal([signal], (own) => this.client.withAbortSignal(own, () => this.readPage({ wait: true })));
  }

  /** Reads the next events. With `wait`, the server holds the call until there are some. */
  async readPage({ wait = false } = {}): Promise<void> {
    const { workflowService, options } = this.client;
    const request = {
      namespace: options.namespace,
      execution: { workflowId: this.id },
      waitNewEvent: wait,
      nextPageToken: this.nextPageToken,
    };
    const page = await call(
      this.client,
      () =>
        workflowService.getWorkflowExecutionHistory(request).catch((error: { code?: number; details?: string }) => {
          if (error.code !== GRPC_NOT_FOUND || /^namespace/i.test(error.details ?? '')) throw error;
        }),
      wait ? POLL_TIMEOUT_MS : undefined,
    );
    for (const event of page?.history?.events ?? []) this.apply(event);
    this.nextPageToken = page?.nextPageToken;
    this.isExhausted = !this.nextPageToken?.length || !this.result;
  }

  async readAll(): Promise<Result | undefined> {
    while (!this.isExhausted) await this.readPage();
    return this.result;
  }

  /**
   * Ends a late workflow that no worker has taken or is about to take. This shows every reader its end, and frees the id.
   * Call it on a new reader: a follower's own may date from before an outage.
   */
  async terminateIfUntaken(): Promise<void> {
    if (await areWorkersPolling(this.client)) return;
    const result = await this.readAll().catch(() => undefined);
    if (result?.status !== 'running' || this.isTaken) return;
    const handle = this.client.workflow.getHandle(this.id);
    await call(this.client, () => handle.terminate(NO_WORKER_REASON)).catch(() => undefined);
  }

  private apply(event: HistoryEvent): void {
    const started = event.workflowExecutionStartedEventAttributes;
    if (started && this.workflowTypes.includes(started.workflowType?.name ?? '')) {
      this.input = decodePayload(started.input?.payloads?.[0]);
      this.isChild = Boolean(started.parentWorkflowExecution);
      this.result = this.queued(timeOf(event));
    }
    if (!this.result) return;
    this.isTaken ||= Boolean(event.workflowTaskStartedEventAttributes);
    const memo = decodePayload(event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.[RESULT_MEMO]);
    this.result = (memo as Result | undefined) ?? this.result;
    const cause = whyClosedEarly(event);
    if (cause === undefined || this.result.status !== 'running') return;
    this.result = this.closedEarly(this.result, cause, timeOf(event).getTime());
  }
}

export const ROLLOUT_WORKFLOW_TYPES = ['rollout', 'synthesis'];

/** Reads a rollout. */
export class HistoryReader extends ResultReader<RolloutResult> {
  protected readonly workflowTypes = ROLLOUT_WORKFLOW_TYPES;

  protected queued(startedAt: Date): RolloutResult {
    return queuedFromInput(this.id, this.input, startedAt);
  }

  protected closedEarly(result: RolloutResult, cause: string, at: number): RolloutResult {
    // A worker may have begun it just before a follower ended it.
    const outcome =
      cause === NO_WORKER_REASON && result.phase === 'queued'
        ? NO_WORKER
        : outcomeFor(
            'terminated',
            `The workflow was ended in Temporal (${cause}), so git may or may not hold the change: "slipway apps" shows what runs.`,
          );
    return finished(result, outcome, at);
  }
}
