// Releases through Temporal. They are started, read and cancelled directly, so that these need no worker.
import { randomUUID } from 'node:crypto';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { UnknownRelease, UsageError } from '../domain/common/errors.js';
import { checkId, checkKnownId, checkText, demand } from '../domain/common/validation.js';
import { releaseForAttach, rolloutsOfLastStage, whyNotTheSameRelease } from '../domain/release/attach.js';
import { queuedRelease } from '../domain/release/queued.js';
import { type DecideInput, parseReleaseRequest, type ReleaseRequest } from '../domain/release/request.js';
import type { ReleaseResult } from '../domain/release/result.js';
import type { Actor } from '../domain/rollout/actor.js';
import { decide } from './decide.js';
import { describeRelease, followReleaseHistory, ReleaseReader } from './release-history.js';
import { startOnce, summarizeImages } from './start-workflow.js';
import { call } from './temporal-connection.js';
import type { DecisionOptions, Releases, Rollouts } from './types.js';

interface Sources {
  /** The ledger's row, for a release that is past Temporal's retention. */
  recordedRelease(id: string): Promise<ReleaseResult | null | undefined>;
  rollouts: Pick<Rollouts, 'status'>;
}

/** A result does not list the stages that are yet to be skipped, so they come from the workflow's input. */
async function stagesToSkip(client: Client, id: string): Promise<string[]> {
  const history = new ReleaseReader(client, id);
  await history.readPage();
  const skip = (history.input as { skip?: unknown } | null | undefined)?.skip;
  return Array.isArray(skip) ? [...new Set(skip.map(String))] : [];
}

export function temporalReleases(client: Client, { recordedRelease, rollouts }: Sources): Releases {
  async function fromLedger(id: string): Promise<ReleaseResult> {
    const release = await recordedRelease(id);
    if (!release) throw new UnknownRelease(id);
    return release;
  }

  const read = async (id: string): Promise<ReleaseResult> =>
    (await describeRelease(client, checkKnownId(id))) ?? fromLedger(id);

  /** Returns `existing` if it is the release that `request` asks for. */
  async function attach(existing: ReleaseResult, request: ReleaseRequest): Promise<ReleaseResult> {
    const skip = await stagesToSkip(client, existing.id);
    const mismatch = whyNotTheSameRelease(existing.id, request, { ...existing, skip });
    if (mismatch) throw new UsageError(mismatch);
    if (existing.status !== 'released') return existing;
    return releaseForAttach(
      existing,
      await Promise.all(rolloutsOfLastStage(existing).map((id) => rollouts.status(id))),
    );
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
