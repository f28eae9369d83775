// Releases through Temporal. They are started, read and cancelled directly, so that these need no worker.
import { randomUUID } from 'node:crypto';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { UnknownRelease, UsageError } from '../domain/common/errors.js';
import { checkId, checkKnownId, checkText, demand } from '../domain/common/validation.js';
import { stageToRecheck, standingIn, whyNotTheSameRelease } from '../domain/release/attach.js';
import { queuedRelease } from '../domain/release/queued.js';
import { type DecideInput, parseReleaseRequest, type ReleaseRequest } from '../domain/release/request.js';
import type { ReleaseResult, StageResult } from '../domain/release/result.js';
import type { Actor } from '../domain/rollout/actor.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { decide } from './decide.js';
import { describeRelease, followReleaseHistory } from './release-history.js';
import { askWorker } from './request-workflow.js';
import { startOnce, summarizeImages } from './start-workflow.js';
import { call } from './temporal-connection.js';
import type { DecisionOptions, Releases } from './types.js';

interface Sources {
  /** The ledger's row, for a release that is past Temporal's retention. */
  recordedRelease(id: string): Promise<ReleaseResult | null | undefined>;
  /** The rollouts of a stage, with what has undone them. By default a worker is asked. */
  rolloutsOf?(release: ReleaseResult, stage: StageResult): Promise<RolloutResult[]>;
}

export function temporalReleases(client: Client, sources: Sources): Releases {
  const askForRollouts: Sources['rolloutsOf'] = async ({ id }, { name }) =>
    (await askWorker(client, { ask: 'releaseRollouts', about: { id, stage: name } })) as RolloutResult[];
  const { recordedRelease, rolloutsOf = askForRollouts } = sources;

  async function fromLedger(id: string): Promise<ReleaseResult> {
    const release = await recordedRelease(id);
    if (!release) throw new UnknownRelease(id);
    return release;
  }

  const read = async (id: string): Promise<ReleaseResult> =>
    (await describeRelease(client, checkKnownId(id))) ?? fromLedger(id);

  /** Returns `existing` if it is the release that `request` asks for. */
  async function attach(existing: ReleaseResult, request: ReleaseRequest): Promise<ReleaseResult> {
    const mismatch = whyNotTheSameRelease(existing.id, request, existing);
    if (mismatch) throw new UsageError(mismatch);
    const stage = stageToRecheck(existing);
    return stage ? standingIn(existing, stage, await rolloutsOf(existing, stage)).release : existing;
  }

  async function decideOn(
    id: string,
    action: DecideInput['action'],
    options: DecisionOptions = {},
  ): Promise<ReleaseResult> {
    // Throws for an id that is no release's.
    await read(id);
    return decide(client, id, action, options);
  }

  return {
    async startRelease({ id = randomUUID(), ...fields }) {
      const request = parseReleaseRequest(fields);
      const summary = `Release of \`${request.service}\`: ${summarizeImages(request.images)}`;
      const workflow = { type: 'release', id: checkId(id), input: request, summary };
      const existing = await startOnce(client, workflow, () => describeRelease(client, id));
      if (existing === 'started') return queuedRelease(id, request, new Date());
      if (!existing) throw new UsageError(`The id ${id} belongs to a rollout or another workflow: choose a new id.`);
      return attach(existing, request);
    },

    followRelease: async (id, options) =>
      (await followReleaseHistory(client, checkKnownId(id), options)) ?? fromLedger(id),

    releaseStatus: read,
    approve: (id, options) => decideOn(id, 'approve', options),
    reject: (id, options) => decideOn(id, 'reject', options),

    async cancelRelease(id, options = {}) {
      if (options.author !== undefined) checkText('author', options.author);
      if (options.reason !== undefined) checkText('reason', options.reason);
      const release = await read(id);
      if (release.status !== 'running') return release;
      try {
        await call(client, () => client.workflow.getHandle(id).signal('cancel', options));
        return release;
      } catch (error) {
        if (error instanceof WorkflowNotFoundError) return read(id);
        throw error;
      }
    },
  };
}

/** For a client outside the worker. A `subject` would make its approval count as verified. */
export function withoutSubject(releases: Releases): Releases {
  function checked<Fields extends Actor | undefined>(fields: Fields): Fields {
    demand(fields?.subject === undefined, () => 'Only a credential sets "subject": give "author" instead.');
    return fields;
  }
  return {
    ...releases,
    startRelease: async (request) => releases.startRelease(checked(request)),
    approve: async (id, options) => releases.approve(id, checked(options)),
    reject: async (id, options) => releases.reject(id, checked(options)),
    cancelRelease: async (id, options) => releases.cancelRelease(id, checked(options)),
  };
}
