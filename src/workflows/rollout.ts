import { workflowInfo } from '@temporalio/workflow';
import type { Written } from '../activities/update-git.js';
import { parseDuration } from '../domain/common/duration.js';
import { pullRequestUrl } from '../domain/common/forge-links.js';
import { checkId } from '../domain/common/validation.js';
import type { RolloutOptions } from '../domain/rollout/admission.js';
import { LATEST_START, NO_WORKER, queuedFromInput, whyNotTheSame } from '../domain/rollout/queued.js';
import { DEFAULT_TIMEOUT, parseRequest, type RolloutRequest } from '../domain/rollout/request.js';
import { finished, type Outcome, outcomeFor, type RolloutResult } from '../domain/rollout/result.js';
import { Interruptions, uninterrupted } from './interruptions.js';
import { type Restored, rollBackIfAsked } from './roll-back.js';
import { promptly, until } from './steps.js';
import { Tracker } from './tracker.js';
import { verify } from './verify.js';
import { claimImages, writeImages } from './write-images.js';

/** Takes images to an app through git and Argo CD. Whatever happens, it returns a result and does not fail. */
export async function rollout(input: unknown): Promise<RolloutResult> {
  const { workflowId, startTime } = workflowInfo();
  const run = new Rollout(new Tracker(queuedFromInput(workflowId, input, startTime)), new Interruptions());
  return uninterrupted(() => run.toTheEnd(input));
}

class Rollout {
  private terms?: RolloutOptions;
  private earlier?: RolloutResult;

  constructor(
    private readonly tracker: Tracker,
    private readonly interruptions: Interruptions,
  ) {}

  async toTheEnd(input: unknown): Promise<RolloutResult> {
    const { tracker, interruptions } = this;
    const outcome = await interruptions.during(() => this.rollOut(input));
    if (this.earlier) return tracker.show(this.attachTo(this.earlier));

    const { terms } = this;
    if (terms) await rollBackIfAsked({ tracker, interruptions, terms }, outcome, (deadline) => this.restore(deadline));
    return tracker.finish(outcome);
  }

  private async rollOut(input: unknown): Promise<Outcome> {
    const { tracker } = this;
    const began = Date.now();
    checkId(tracker.result.id);
    const request = parseRequest(input);
    if (began - Date.parse(tracker.result.startedAt) > LATEST_START) return NO_WORKER;

    await tracker.enter('admitting');
    const patience = parseDuration(request.timeout ?? '') ?? DEFAULT_TIMEOUT;
    const admission = await promptly(began + patience, (steps) => steps.admit(request, tracker.result));
    if ('earlier' in admission) {
      this.earlier = admission.earlier;
      return { status: 'refused' };
    }
    const terms = (this.terms = admission.terms);
    const deadline = began + terms.timeout;
    tracker.note({ kind: terms.kind, warnings: terms.warnings, unverified: terms.settings.fireAndForget || undefined });

    if (request.restore)
      tracker.note({ images: await until(deadline).chooseRestore(tracker.result.app, request.restore.to) });
    if (request.dryRun) {
      tracker.note(await until(deadline).planUpdate(tracker.result.app, tracker.result.images));
      return { status: 'planned' };
    }

    const baseline = await promptly(deadline, (steps) => steps.recordBaseline(tracker.result.app));
    const written = terms.kind === 'watch' ? undefined : await this.updateGit(request, deadline);
    if (written && 'status' in written) return written;

    await tracker.enter('verifying');
    // It only watches if its commit is not all that Argo CD must see: a person merges the branch, or writes the rest.
    const change = request.branch || written?.partial ? undefined : written?.change;
    return verify(tracker, { ...terms, images: tracker.result.images, change, deadline }, baseline);
  }

  private async updateGit({ branch }: RolloutRequest, deadline: number): Promise<Written | Outcome> {
    const { tracker } = this;
    await tracker.enter('updating-git');
    const superseded = branch ? undefined : await claimImages(tracker, deadline);
    if (superseded) return superseded;

    const written = await writeImages(tracker, { step: 'change', images: tracker.result.images, branch, deadline });
    if ('status' in written) return written;
    const { change, previousImages, warnings } = written;
    tracker.note({ previousImages, warnings });
    if (change.committed) tracker.note({ commit: change.commit, repository: change.repoURL });
    if (change.committed && branch) {
      tracker.note({
        pullRequest: { branch, base: change.branch, url: pullRequestUrl(change.repoURL, change.branch, branch) },
      });
    }
    return written;
  }

  private async restore(deadline: number): Promise<Restored> {
    const { tracker } = this;
    const images = await promptly(deadline, (steps) => steps.chooseUndo(tracker.result));
    return { ...(await writeImages(tracker, { step: 'rollback', images, deadline })), images };
  }

  /** The id is that of a rollout that Temporal has forgotten or terminated. Its ledger row is not this run's to write. */
  private attachTo(earlier: RolloutResult): RolloutResult {
    const mismatch = whyNotTheSame(this.tracker.result, earlier);
    if (mismatch) return finished(this.tracker.result, outcomeFor('invalid-request', mismatch), Date.now());
    const terminated = outcomeFor(
      'terminated',
      'An earlier workflow of this id was terminated: deploy again with a new id.',
    );
    return earlier.status === 'running' ? finished(earlier, terminated, Date.now()) : earlier;
  }
}
