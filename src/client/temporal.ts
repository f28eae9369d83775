import { randomUUID } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import type { Api } from '../domain/common/api.js';
import { qualify } from '../domain/common/app-id.js';
import { UnknownRollout, UsageError } from '../domain/common/errors.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { checkId, checkKnownId } from '../domain/common/validation.js';
import { queuedResult, whyNotTheSame } from '../domain/rollout/queued.js';
import { parseRequest, type RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { describeRollout } from './describe.js';
import { followRollout } from './follow.js';
import { HistoryReader } from './history.js';
import { call } from './temporal-connection.js';
import type { Slipway } from './types.js';

/** slipway through Temporal. `desk` answers what only a worker knows. */
export function temporalSlipway(client: Client, { recorded, ...desk }: Api, argoNamespace: string): Slipway {
  const inTemporal = async (id: string): Promise<RolloutResult | undefined> =>
    (await describeRollout(client, id))?.result;
  const qualified = (result: RolloutResult): RolloutResult => ({ ...result, app: qualify(result.app, argoNamespace) });

  /** False if the id is taken. */
  async function launch(
    id: string,
    request: RolloutRequest,
    workflowIdReusePolicy: 'REJECT_DUPLICATE' | 'ALLOW_DUPLICATE',
  ): Promise<boolean> {
    const [first = 'the previous good images', ...more] = request.images ?? [];
    const staticSummary = `\`${request.app}\` to \`${first.slice(0, 120)}\`${more.length > 0 ? ` and ${more.length} more` : ''}`;
    try {
      await call(client, () =>
        client.workflow.start('rollout', {
          taskQueue: TASK_QUEUE,
          workflowId: id,
          args: [request],
          workflowIdReusePolicy,
          staticSummary,
        }),
      );
      return true;
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
      throw error;
    }
  }

  async function appAskedFor(id: string): Promise<unknown> {
    const history = new HistoryReader(client, id);
    await history.read(false);
    return (history.input as Partial<RolloutRequest> | undefined)?.app;
  }

  async function pastRetention(id: string): Promise<RolloutResult> {
    const result = await recorded(id);
    if (!result) throw new UnknownRollout(id);
    return result;
  }

  const slipway: Slipway = {
    ...desk,

    async start({ id = randomUUID(), ...input }) {
      const request = parseRequest(input);
      const asked = qualified(queuedResult(checkId(id), request, new Date()));
      if (await launch(id, request, 'REJECT_DUPLICATE')) return asked;
      let existing = await inTemporal(id);
      if (existing?.reason?.code === 'no-worker') {
        if (await launch(id, request, 'ALLOW_DUPLICATE')) return asked;
        existing = await inTemporal(id);
      }
      if (!existing) throw new UsageError(`The id ${id} belongs to a workflow that is not a rollout: choose a new id.`);
      // The worker may know the app's namespace better than this client does.
      const app = request.app === (await appAskedFor(id)) ? qualified(existing).app : asked.app;
      const mismatch = whyNotTheSame({ ...asked, app }, qualified(existing));
      if (mismatch) throw new UsageError(mismatch);
      return qualified(existing);
    },

    follow: async (id, options) =>
      qualified((await followRollout(client, checkKnownId(id), options)) ?? (await pastRetention(id))),

    async deploy(request, options) {
      const started = await slipway.start(request);
      return started.status === 'running' ? slipway.follow(started.id, options) : started;
    },

    status: async (id) => qualified((await inTemporal(checkKnownId(id))) ?? (await pastRetention(id))),

    async cancel(id, { rollback = false } = {}) {
      const result = await slipway.status(id);
      if (result.status !== 'running') return result;
      try {
        await call(client, () => client.workflow.getHandle(id).signal('cancel', { rollback }));
        return result;
      } catch (error) {
        if (error instanceof WorkflowNotFoundError) return slipway.status(id);
        throw error;
      }
    },

    close: () => client.connection.close(),
  };
  return slipway;
}
