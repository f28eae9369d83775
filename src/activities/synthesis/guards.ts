// Keeps a synthesis that a newer one has replaced from rendering on, or writing.
import type { Client } from '@temporalio/client';
import { withAnySignal } from '../../async.js';
import { MINUTE } from '../../domain/common/duration.js';
import { type SynthesisRef, synthesisRolloutId, writingSynthesis } from '../../domain/synthesis/resources.js';
import { mayWrite } from '../../domain/synthesis/status.js';
import type { FleetCache } from '../../kube/synthesis/fleet.js';
import type { Ledger } from '../../ledger/types.js';
import { OutdatedSynthesisError, type RenderDependencies } from './render.js';

export interface GuardDependencies extends Pick<RenderDependencies, 'store'> {
  fleet: FleetCache;
  ledger: Ledger;
  temporal: Client;
}

const REPLACED_SYNTHESIS_TIMEOUT = MINUTE;

export class SynthesisGuards {
  constructor(private readonly dependencies: GuardDependencies) {}

  async mayStillWrite({ composition, uuid }: SynthesisRef): Promise<boolean> {
    const fresh = await this.dependencies.store.composition(composition);
    return fresh !== undefined && mayWrite(fresh, uuid);
  }

  async mayStillRollBack(
    { composition, uuid }: SynthesisRef,
    onChecked: (waitsFor?: string) => void,
  ): Promise<boolean> {
    const { store, ledger } = this.dependencies;
    const [fresh, isWanted] = await Promise.all([
      store.composition(composition),
      ledger.isWanted(synthesisRolloutId(uuid)),
    ]);
    if (!isWanted || fresh?.status?.currentSynthesis?.uuid !== uuid) return false;
    // A newer synthesis may yet fail to render, and leave the bad output in git. The group commit asks again later.
    const newer = writingSynthesis(fresh);
    onChecked(newer && synthesisRolloutId(newer.uuid));
    if (newer) throw new Error(`the newer synthesis ${newer.uuid} has not finished its git step.`);
    return true;
  }

  /** Stops `work` once the synthesis is replaced, since by then its replacement has its render slot. */
  async untilReplaced<T>(
    synthesis: SynthesisRef,
    signal: AbortSignal,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { fleet } = this.dependencies;
    const replaced = new AbortController();
    const unfollow = fleet.follow(synthesis.composition, () => {
      const cached = fleet.composition(synthesis.composition);
      if (cached && mayWrite(cached, synthesis.uuid)) return;
      // The cache may not show the dispatch yet, so only the API server can say that the synthesis is replaced.
      this.mayStillWrite(synthesis).then(
        (may) => may || replaced.abort(new OutdatedSynthesisError()),
        () => undefined,
      );
    });
    try {
      return await withAnySignal([signal, replaced.signal], work);
    } finally {
      unfollow();
    }
  }

  /** A push that a replaced synthesis had begun could otherwise land after its replacement found the file unchanged. */
  async waitForSynthesisToEnd(uuid: string): Promise<void> {
    const { temporal } = this.dependencies;
    const handle = temporal.workflow.getHandle(synthesisRolloutId(uuid));
    await temporal.withDeadline(Date.now() + REPLACED_SYNTHESIS_TIMEOUT, () => handle.result()).catch(() => undefined);
  }
}
