// slipway through Temporal. Rollouts are started, read and cancelled directly, so that these need no worker.
import { randomUUID } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { orElse } from '../async.js';
import { type ArgoNamespaces, qualify } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import { UnknownRollout, UsageError } from '../domain/common/errors.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { checkId, checkKnownId, checkText } from '../domain/common/validation.js';
import { stillShipsWarning } from '../domain/rollout/cancel.js';
import { queuedResult, whyNotTheSame } from '../domain/rollout/queued.js';
import { parseRequest, type RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { canBeUndone, resultForAttach } from '../domain/rollout/undone.js';
import { describeRollout } from './describe.js';
import { followRollout } from './follow.js';
import { HistoryReader } from './history.js';
import { operationMethods } from './methods.js';
import { apiCallOf, askWorker } from './request-workflow.js';
import { call, temporalClient, temporalSettings } from './temporal-connection.js';
import type { Env, RolloutClient, Slipway } from './types.js';

interface LedgerReader {
  /** For a rollout that is past Temporal's retention, and for what has undone one. */
  recorded(id: string): Promise<RolloutResult | null | undefined>;
}

/** `status` must answer without a worker too, and then does not say what undid a rollout. */
const UNDONE_BY_TIMEOUT_MS = 3 * SECOND;

/** For the Temporal UI, in Markdown. */
function summaryOf({ app, images = [], revision }: RolloutRequest): string {
  if (revision) return `Verify \`${revision}\` in \`${app}\``;
  const [first = 'the previous good images', ...others] = images;
  const andMore = others.length > 0 ? ` and ${others.length} more` : '';
  return `\`${app}\` to \`${first.slice(0, 120)}\`${andMore}`;
}

/** False if the id is taken. */
async function startWorkflow(
  client: Client,
  workflowId: string,
  request: RolloutRequest,
  workflowIdReusePolicy: 'REJECT_DUPLICATE' | 'ALLOW_DUPLICATE',
): Promise<boolean> {
  const options = {
    taskQueue: TASK_QUEUE,
    workflowId,
    args: [request],
    workflowIdReusePolicy,
    staticSummary: summaryOf(request),
  };
  try {
    await call(client, () => client.workflow.start('rollout', options));
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

async function appInWorkflowInput(client: Client, id: string): Promise<unknown> {
  const history = new HistoryReader(client, id);
  await history.readPage();
  return (history.input as Partial<RolloutRequest> | undefined)?.app;
}

export function temporalSlipway(client: Client, ledger: LedgerReader, argoNamespaces: ArgoNamespaces): RolloutClient {
  const qualified = (result: RolloutResult): RolloutResult => ({ ...result, app: qualify(result.app, argoNamespaces) });
  const fromTemporal = async (id: string): Promise<RolloutResult | undefined> =>
    (await describeRollout(client, id))?.result;

  async function fromLedger(id: string): Promise<RolloutResult> {
    const result = await ledger.recorded(id);
    if (!result) throw new UnknownRollout(id);
    return result;
  }

  const read = async (id: string): Promise<RolloutResult> =>
    qualified((await fromTemporal(checkKnownId(id))) ?? (await fromLedger(id)));

  /** The ledger's copy of a finished rollout, which also says what undid it. */
  async function withUndoneBy(result: RolloutResult): Promise<RolloutResult> {
    // `undoneBy` is set in a workflow that only attached to an earlier rollout of its id.
    if (!canBeUndone(result) && !result.undoneBy) return result;
    const recorded = await ledger.recorded(result.id);
    return recorded?.finishedAt && recorded.startedAt === result.startedAt ? recorded : result;
  }

  /** Returns `existing` if it is the rollout that `request` asks for. */
  async function attach(
    existing: RolloutResult,
    request: RolloutRequest,
    asked: RolloutResult,
  ): Promise<RolloutResult> {
    // The same text names the same app, even if the worker knows Argo CD's namespace better than this client does.
    const namesSameApp = request.app === (await appInWorkflowInput(client, asked.id));
    const mismatch = whyNotTheSame(namesSameApp ? { ...asked, app: existing.app } : asked, existing);
    if (mismatch) throw new UsageError(mismatch);
    return existing.status === 'deployed' ? resultForAttach(await withUndoneBy(existing)) : existing;
  }

  const rollouts: RolloutClient = {
    async start({ id = randomUUID(), ...fields }) {
      const request = parseRequest(fields);
      const queued = qualified(queuedResult(checkId(id), request, new Date()));
      if (await startWorkflow(client, id, request, 'REJECT_DUPLICATE')) return queued;
      let existing = await fromTemporal(id);
      // A rollout that no worker took has freed its id.
      if (existing?.reason?.code === 'no-worker') {
        if (await startWorkflow(client, id, request, 'ALLOW_DUPLICATE')) return queued;
        existing = await fromTemporal(id);
      }
      if (!existing) throw new UsageError(`The id ${id} belongs to a workflow that is not a rollout: choose a new id.`);
      return attach(qualified(existing), request, queued);
    },

    follow: async (id, options) =>
      qualified((await followRollout(client, checkKnownId(id), options)) ?? (await fromLedger(id))),

    async deploy(request, options) {
      const started = await rollouts.start(request);
      return started.status === 'running' ? rollouts.follow(started.id, options) : started;
    },

    verify: (request, options) => rollouts.deploy(request, options),

    async status(id) {
      const result = await fromTemporal(checkKnownId(id));
      return qualified(
        result ? await orElse(withUndoneBy(result), UNDONE_BY_TIMEOUT_MS, result) : await fromLedger(id),
      );
    },

    async cancel(id, options = {}) {
      if (options.author !== undefined) checkText('author', options.author);
      const result = await read(id);
      if (result.status !== 'running') return result;
      try {
        await call(client, () => client.workflow.getHandle(id).signal('cancel', options));
        const warning = options.rollback ? undefined : stillShipsWarning(result);
        return warning ? { ...result, warnings: [...result.warnings, warning] } : result;
      } catch (error) {
        if (error instanceof WorkflowNotFoundError) return read(id);
        throw error;
      }
    },

    close: () => client.connection.close(),
  };
  return rollouts;
}

export function connectTemporal(env: Env): Slipway {
  const client = temporalClient(temporalSettings(env));
  const recorded = (id: string): Promise<RolloutResult | null> =>
    askWorker(client, { ask: 'recorded', about: id }) as Promise<RolloutResult | null>;
  return {
    ...operationMethods((operation, input) => askWorker(client, apiCallOf(operation, input))),
    ...temporalSlipway(client, { recorded }, () => env.ARGO_NAMESPACE || 'argocd'),
  };
}
