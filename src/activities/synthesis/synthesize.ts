import { activityInfo } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { MINUTE } from '../../domain/common/duration.js';
import { Refusal } from '../../domain/common/errors.js';
import { type RolloutOptions, rolloutOptionsOf, type WorkerDefaults } from '../../domain/rollout/admission.js';
import { type Outcome, outcomeFor } from '../../domain/rollout/result.js';
import { RenderError, rolloutId, runningSynthesis, type Synthesis } from '../../domain/synthesis/resources.js';
import { committed, concluded, holds, rolledBack } from '../../domain/synthesis/status.js';
import type { CommitTrailers } from '../../git/types.js';
import type { FleetCache } from '../../kube/synthesis/fleet.js';
import type { Ledger } from '../../ledger/types.js';
import { GeneratedFile, type InGit } from '../../writeback/generated-file.js';
import type { PlannerDependencies } from '../../writeback/image-planner.js';
import { heartbeating } from '../heartbeat.js';
import { Outdated, render, type RenderDependencies } from './render.js';
import type { Ticket } from './scheduling.js';

interface Dependencies extends RenderDependencies, PlannerDependencies {
  fleet: FleetCache;
  ledger: Ledger;
  temporal: Client;
  defaults: WorkerDefaults;
}

export interface WriteOrder extends Ticket {
  app: string;
  startedAt: string;
  deadline: number;
}

export interface SynthesisActivities {
  admitSynthesis(ticket: Ticket, app: string): Promise<RolloutOptions>;
  /** One activity, so that the manifests go from the renderer to git without passing through Temporal. */
  renderAndCommit(order: WriteOrder): Promise<InGit | Outcome>;
  /** Puts back the output that was last deployed, if the file is still as `commit` has it. */
  restoreManifests(order: WriteOrder, commit: string): Promise<InGit | Outcome>;
  concludeSynthesis(ticket: Ticket, outcome: Outcome): Promise<void>;
}

const stampOf = (
  { uuid, startedAt, app }: WriteOrder,
  step: CommitTrailers['step'],
  images: string[],
): CommitTrailers => ({
  rollout: rolloutId(uuid),
  startedAt,
  app,
  step,
  images,
});

function messageFor({ composition, app }: WriteOrder, { reason, synthesizer }: Synthesis): string {
  return `Render ${composition} into ${app}\n\nSynthesizer ${synthesizer.name}, for the reason ${reason}`;
}

export function createSynthesisActivities(dependencies: Dependencies): SynthesisActivities {
  const { store, fleet, ledger, temporal, defaults } = dependencies;

  async function stillHolds({ composition, uuid }: Ticket): Promise<boolean> {
    const fresh = await store.composition(composition);
    return fresh !== undefined && holds(fresh, uuid);
  }

  /** Stops `work` once the synthesis is replaced, since by then another one has its render slot. */
  async function whileItHolds<T>(
    ticket: Ticket,
    signal: AbortSignal,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const replaced = new AbortController();
    const unfollow = fleet.follow(ticket.composition, () => {
      const cached = fleet.composition(ticket.composition);
      if (cached && holds(cached, ticket.uuid)) return;
      stillHolds(ticket).then(
        (still) => still || replaced.abort(new Outdated()),
        () => undefined,
      );
    });
    try {
      return await work(AbortSignal.any([signal, replaced.signal]));
    } finally {
      unfollow();
    }
  }

  /** What an earlier try put in git before its worker died. */
  async function recover(order: WriteOrder, file: GeneratedFile, current?: Synthesis): Promise<InGit | undefined> {
    if (activityInfo().attempt === 1) return undefined;
    const own = await file.find(stampOf(order, 'change', []));
    const commit = own ?? (current?.uuid === order.uuid ? current.commit : undefined);
    return commit ? (await file.at(commit, own !== undefined)).inGit : undefined;
  }

  /** A push that it had begun could otherwise land after this one found the file unchanged. */
  async function outlast(uuid: string): Promise<void> {
    const handle = temporal.workflow.getHandle(rolloutId(uuid));
    await temporal.withDeadline(Date.now() + MINUTE, () => handle.result()).catch(() => undefined);
  }

  async function write(order: WriteOrder, signal: AbortSignal): Promise<InGit | Outcome> {
    const { composition, uuid, deadline } = order;
    const [object, file] = await Promise.all([
      store.composition(composition),
      GeneratedFile.of(dependencies, order.app, composition),
    ]);
    const earlier = await recover(order, file, object?.status?.currentSynthesis);
    if (earlier) return earlier;
    const synthesis = object && runningSynthesis(object);
    if (!synthesis || !holds(object, uuid)) throw new Outdated();

    const job = { composition, uuid, object, synthesis, application: file.application };
    const { content, images, warnings } = await whileItHolds(order, signal, (stop) => render(dependencies, job, stop));
    if (synthesis.replaces) await outlast(synthesis.replaces);
    const written = await file.write({
      content,
      stamp: stampOf(order, 'change', images),
      message: messageFor(order, synthesis),
      deadline,
      signal,
      stillWanted: async () => (await stillHolds(order)) && ledger.isWanted(rolloutId(uuid)),
    });
    if (!written) throw signal.aborted ? signal.reason : new Outdated();
    return 'change' in written ? { ...written, warnings } : written;
  }

  return {
    async admitSynthesis({ composition }, app) {
      const { application } = await GeneratedFile.of(dependencies, app, composition);
      const terms = rolloutOptionsOf({ app }, application, [], defaults);
      // The gate and rollbacks rest on `deployed`, so it needs evidence.
      return { ...terms, settings: { ...terms.settings, fireAndForget: false } };
    },

    renderAndCommit: (order) =>
      heartbeating(async (signal) => {
        try {
          const written = await write(order, signal);
          if (!('change' in written)) return written;
          const { commit } = written.change;
          await store.changeComposition(order.composition, (fresh) => committed(fresh, order.uuid, commit));
          return written;
        } catch (error) {
          if (error instanceof RenderError) return outcomeFor('manifest-error', error.message);
          if (error instanceof Outdated) return outcomeFor('superseded', error.message);
          throw error;
        }
      }),

    restoreManifests: (order, commit) =>
      heartbeating(async (signal) => {
        const { composition, uuid, app, deadline } = order;
        const good = (await store.composition(composition))?.status?.lastDeployedCommit;
        if (!good) throw new Refusal('invalid-request', `${composition} has no deployed output to go back to.`);
        const file = await GeneratedFile.of(dependencies, app, composition);
        const { content, inGit } = await file.at(good);
        const replaces = (await file.at(commit)).content;
        if (replaces.equals(content))
          throw new Refusal('invalid-request', `This is the last deployed output of ${composition}: nothing to undo.`);
        const written = await file.write({
          content,
          replaces,
          stamp: stampOf(order, 'rollback', inGit.images),
          message: `Roll ${app} back to the last deployed output of ${composition}\n\nAs in commit ${good}`,
          deadline,
          signal,
          async stillWanted() {
            const fresh = await store.composition(composition);
            return fresh?.status?.currentSynthesis?.uuid === uuid && !runningSynthesis(fresh);
          },
        });
        if (!written) signal.throwIfAborted();
        else if ('change' in written) await store.changeComposition(composition, (fresh) => rolledBack(fresh, uuid));
        return (
          written ??
          outcomeFor('superseded', 'Something newer has taken the place of this output, so it was not undone.')
        );
      }),

    async concludeSynthesis({ composition, uuid }, outcome) {
      await store.changeComposition(composition, (fresh) => concluded(fresh, uuid, outcome, Date.now()));
    },
  };
}
