import { activityInfo } from '@temporalio/activity';
import type { Checks } from '../../checks/checks.js';
import { Refusal } from '../../domain/common/errors.js';
import { type RolloutOptions, rolloutOptionsOf, type WorkerDefaults } from '../../domain/rollout/admission.js';
import { checkBlocks } from '../../domain/rollout/blocks.js';
import type { WriteStep } from '../../domain/rollout/claims.js';
import { type Outcome, outcomeFor } from '../../domain/rollout/result.js';
import {
  afterWaitingFor,
  notWritten,
  type RecordedWriteResult,
  type WriteResult,
} from '../../domain/rollout/write-result.js';
import {
  RenderError,
  type Synthesis,
  type SynthesisRef,
  synthesisRolloutId,
  writingSynthesis,
} from '../../domain/synthesis/resources.js';
import { mayWrite, statusAfterCommit, statusAfterOutcome, statusAfterRollback } from '../../domain/synthesis/status.js';
import type { CommitTrailers } from '../../git/types.js';
import { imagesInFile } from '../../render/off-thread.js';
import { GeneratedFile } from '../../writeback/generated-file.js';
import type { PlannerDependencies } from '../../writeback/image-planner.js';
import { attemptWrite } from '../write-attempt.js';
import { type GuardDependencies, SynthesisGuards } from './guards.js';
import { OutdatedSynthesisError, render, type RenderDependencies, REPLACED_MESSAGE } from './render.js';

interface Dependencies extends RenderDependencies, PlannerDependencies, GuardDependencies {
  checks: Checks;
  defaults: WorkerDefaults;
}

/** One write of a Composition's manifests to git. */
export interface ManifestWrite extends SynthesisRef {
  app: string;
  /** The workflow's start time, which is part of the commit's trailers. */
  startedAt: string;
  /** Epoch milliseconds. */
  deadline: number;
}

export interface SynthesisActivities {
  admitSynthesis(synthesis: SynthesisRef, app: string): Promise<RolloutOptions>;
  /** One activity, so that the manifests go from the renderer to git without passing through Temporal. */
  renderAndCommit(write: ManifestWrite): Promise<RecordedWriteResult>;
  /** Puts back the output that was last deployed, if the file is still as `commit` has it. */
  restoreManifests(write: ManifestWrite, commit: string): Promise<RecordedWriteResult>;
  /** Finds out what became of a `renderAndCommit` or `restoreManifests` that never reported. Writes nothing to git. */
  findManifestsCommit(write: ManifestWrite, step: WriteStep): Promise<RecordedWriteResult>;
  /** Writes the outcome to the Composition's status. */
  concludeSynthesis(synthesis: SynthesisRef, outcome: Outcome): Promise<void>;
}

const CHANGE_WITHDRAWN = outcomeFor('superseded', REPLACED_MESSAGE);
const ROLLBACK_WITHDRAWN = outcomeFor(
  'superseded',
  'Something newer has taken the place of this output, so it was not rolled back.',
);

function trailersOf({ uuid, startedAt, app }: ManifestWrite, step: WriteStep, images: string[]): CommitTrailers {
  return { rollout: synthesisRolloutId(uuid), startedAt, app, step, images };
}

function commitMessageOf({ composition, app }: ManifestWrite, { reason, synthesizer }: Synthesis): string {
  return `Render ${composition} into ${app}\n\nSynthesizer ${synthesizer.name}, for the reason ${reason}`;
}

/** Histories hold a bare outcome for a write of manifests that did not happen. */
function asRecorded(result: WriteResult, ifWithdrawn: Outcome): RecordedWriteResult {
  if (result.kind === 'written') return result;
  return { ...(result.outcome ?? ifWithdrawn), ...(result.mayHaveLanded && { mayHaveLanded: true }) };
}

export function createSynthesisActivities(dependencies: Dependencies): SynthesisActivities {
  const { store, ledger, defaults } = dependencies;
  const guards = new SynthesisGuards(dependencies);

  async function refuseBlocked(images: string[]): Promise<void> {
    checkBlocks(images, await ledger.blocks(), {}, dependencies.registryProxy);
  }

  /** Notes in the Composition's status what git now holds, and passes `result` on. */
  async function recordInStatus(write: ManifestWrite, step: WriteStep, result: WriteResult): Promise<WriteResult> {
    if (result.kind === 'not-written') return result;
    await store.changeComposition(write.composition, (fresh) =>
      step === 'change'
        ? statusAfterCommit(fresh, write.uuid, result.change.commit)
        : statusAfterRollback(fresh, write.uuid),
    );
    return result;
  }

  async function searchForCommit(write: ManifestWrite, step: WriteStep): Promise<WriteResult> {
    const file = await GeneratedFile.of(dependencies, write.app, write.composition);
    const ownCommit = await file.findCommit(trailersOf(write, step, []));
    if (ownCommit) return recordInStatus(write, step, await file.writtenAt(ownCommit, true));
    if (step === 'rollback') return notWritten(undefined);

    // An attempt that found its output in git made no commit, and noted the head in the status.
    const current = (await store.composition(write.composition))?.status?.currentSynthesis;
    const head = current?.uuid === write.uuid ? current.commit : undefined;
    return head ? file.writtenAt(head, false) : notWritten(undefined);
  }

  async function renderAndPush(write: ManifestWrite, signal: AbortSignal): Promise<WriteResult> {
    const { app, uuid, deadline } = write;
    const [composition, file] = await Promise.all([
      store.composition(write.composition),
      GeneratedFile.of(dependencies, app, write.composition),
    ]);
    const synthesis = composition && writingSynthesis(composition);
    if (!synthesis || !mayWrite(composition, uuid)) throw new OutdatedSynthesisError();

    const job = { composition, synthesis, application: file.application, isRetry: activityInfo().attempt > 1 };
    const { content, images, warnings } = await guards.untilReplaced(write, signal, (stop) =>
      render(dependencies, job, stop),
    );
    await refuseBlocked(images);
    if (synthesis.replaces) await guards.waitForSynthesisToEnd(synthesis.replaces);
    const result = await file.write({
      content,
      trailers: trailersOf(write, 'change', images),
      message: commitMessageOf(write, synthesis),
      deadline,
      signal,
      stillWanted: async () => (await guards.mayStillWrite(write)) && ledger.isWanted(synthesisRolloutId(uuid)),
    });
    return recordInStatus(write, 'change', result.kind === 'written' ? { ...result, warnings } : result);
  }

  async function writeChange(write: ManifestWrite, signal: AbortSignal): Promise<WriteResult> {
    // A retry looks before it renders: a second render may give other output, or find the synthesis current already.
    if (activityInfo().attempt > 1) {
      const earlier = await searchForCommit(write, 'change');
      if (earlier.kind === 'written') return earlier;
    }
    try {
      return await renderAndPush(write, signal);
    } catch (error) {
      if (error instanceof RenderError) return notWritten(outcomeFor('manifest-error', error.message));
      if (error instanceof OutdatedSynthesisError) return notWritten(outcomeFor('superseded', error.message));
      const wasRenderStopped = signal.aborted && error === signal.reason;
      if (wasRenderStopped) return notWritten(undefined);
      throw error;
    }
  }

  async function writeRollback(write: ManifestWrite, commit: string, signal: AbortSignal): Promise<WriteResult> {
    const { composition, app, deadline } = write;
    const lastDeployed = (await store.composition(composition))?.status?.lastDeployedCommit;
    if (!lastDeployed) throw new Refusal('invalid-request', `${composition} has no deployed output to go back to.`);
    const file = await GeneratedFile.of(dependencies, app, composition);
    const content = await file.contentAt(lastDeployed);
    const expectedContent = await file.contentAt(commit);
    if (expectedContent.equals(content))
      throw new Refusal('invalid-request', `This is the last deployed output of ${composition}: nothing to roll back.`);

    const images = await imagesInFile(content);
    await refuseBlocked(images);
    let waitedFor: string | undefined;
    const result = await file.write({
      content,
      expectedContent,
      trailers: trailersOf(write, 'rollback', images),
      message: `Roll ${app} back to the last deployed output of ${composition}\n\nAs in commit ${lastDeployed}`,
      deadline,
      signal,
      stillWanted: () => guards.mayStillRollBack(write, (newer) => (waitedFor = newer)),
    });
    return recordInStatus(write, 'rollback', afterWaitingFor(waitedFor, result));
  }

  return {
    async admitSynthesis({ composition }, app) {
      const { application } = await GeneratedFile.of(dependencies, app, composition);
      const options = rolloutOptionsOf({ app }, application, [], defaults);
      if (options.pullRequest)
        throw new Refusal(
          'cannot-write',
          `${app} has the annotation slipway/pull-request, and a synthesis only pushes straight to a branch: remove the annotation, or render into another app.`,
        );
      dependencies.checks.demandMeasurable(options, { app, application });
      // The health gate and rollbacks rely on `deployed`, so a synthesis is always verified.
      return { ...options, kind: 'synthesis', settings: { ...options.settings, fireAndForget: false } };
    },

    async renderAndCommit(write) {
      const result = await attemptWrite(
        (signal) => writeChange(write, signal),
        () => searchForCommit(write, 'change'),
      );
      return asRecorded(result, CHANGE_WITHDRAWN);
    },

    async restoreManifests(write, commit) {
      const result = await attemptWrite(
        (signal) => writeRollback(write, commit, signal),
        () => searchForCommit(write, 'rollback'),
      );
      return asRecorded(result, ROLLBACK_WITHDRAWN);
    },

    findManifestsCommit: searchForCommit,

    async concludeSynthesis({ composition, uuid }, outcome) {
      await store.changeComposition(composition, (fresh) => statusAfterOutcome(fresh, uuid, outcome, Date.now()));
    },
  };
}
