// slipway through Temporal. Rollouts are started, read and cancelled directly, so that these need no worker.
import { randomUUID } from 'node:crypto';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { orElse } from '../async.js';
import { type ArgoNamespaces, DEFAULT_ARGO_NAMESPACE, qualify } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import { UnknownRollout, UsageError } from '../domain/common/errors.js';
import { checkId, checkKnownId, checkText } from '../domain/common/validation.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { stillShipsWarning } from '../domain/rollout/cancel.js';
import { queuedResult, whyNotTheSame } from '../domain/rollout/queued.js';
import { parseRequest, type RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { canBeUndone, resultForAttach } from '../domain/rollout/undone.js';
import { describeRollout, describeWorkflow, rolloutIn } from './describe.js';
import { followRollout } from './follow.js';
import { HistoryReader } from './history.js';
import { operationMethods } from './methods.js';
import { withPagedApps } from './paged-apps.js';
import { apiCallOf, askWorker } from './request-workflow.js';
import { startOnce, summarizeImages } from './start-workflow.js';
import { call, temporalClient, temporalSettings } from './temporal-connection.js';
import { temporalReleases, withoutSubject } from './temporal-releases.js';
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
  return `\`${app}\` to ${summarizeImages(images.length > 0 ? images : ['the previous good images'])}`;
}

async function appInWorkflowInput(client: Client, id: string): Promise<unknown> {
  const history = new HistoryReader(client, id);
  await history.readPage();
  return (history.input as Partial<RolloutRequest> | undefined)?.app;
}

export function temporalRollouts(client: Client, ledger: LedgerReader, argoNamespaces: ArgoNamespaces): RolloutClient {
  const qualified = (result: RolloutResult): RolloutResult => ({ ...result, app: qualify(result.app, argoNamespaces) });

  async function fromTemporal(id: string): Promise<RolloutResult | undefined> {
    const workflow = await describeWorkflow(client, id);
    // Going on to the ledger would take a worker, which reading a release must not.
    if (workflow?.type === 'release') throw new UnknownRollout(id);
    return workflow && (await rolloutIn(client, workflow))?.result;
  }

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
      const workflow = { type: 'rollout', id, input: request, summary: summaryOf(request) };
      const existing = await startOnce(client, workflow, async () => (await describeRollout(client, id))?.result);
      if (existing === 'started') return queued;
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
  const recordedRelease = (id: string): Promise<ReleaseResult | null> =>
    askWorker(client, { ask: 'recordedRelease', about: id }) as Promise<ReleaseResult | null>;
  const rollouts = temporalRollouts(
    client,
    { recorded },
    (argo) => (!argo && env.ARGO_NAMESPACE) || DEFAULT_ARGO_NAMESPACE,
  );
  const releases = withoutSubject(temporalReleases(client, { recordedRelease }));
  return {
    ...operationMethods(withPagedApps((operation, input) => askWorker(client, apiCallOf(operation, input)))),
    ...rollouts,
    ...releases,
    async release(request, options) {
      const started = await releases.startRelease(request);
      return started.status === 'running' ? releases.followRelease(started.id, options) : started;
    },
  };
}
