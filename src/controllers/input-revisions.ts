import { mapBounded } from '../async.js';
import type { ObjectMeta } from '../domain/common/cluster.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { type InputAddress, inputAddresses, inputsWaitFor, revisionOf } from '../domain/synthesis/inputs.js';
import type { Composition, CompositionStatus, InputKind, InputRevision } from '../domain/synthesis/resources.js';
import { resourcePath } from '../kube/paths.js';
import { type FleetCache, trimMetadata } from '../kube/synthesis/fleet.js';
import type { Store } from '../kube/synthesis/store.js';
import { WatchCache } from '../kube/watch.js';
import { type Controller, repeat } from './controller.js';

interface Dependencies {
  store: Store;
  fleet: FleetCache;
  log: Log;
}

/** Changes within this time share one update. */
const UPDATE_INTERVAL = 150;
const MAX_CONCURRENT_WRITES = 10;
const DISCOVERY_RETRY_INTERVAL = 5 * SECOND;

/** The watch on one kind of input, or why there is none. */
type InputWatch =
  | { kind: 'watching'; cache: WatchCache<{ metadata: ObjectMeta }>; namespaced: boolean }
  | { kind: 'undiscovered'; why: string; triedAt: number };

/** What is known of one input of one Composition. */
type InputState =
  | { kind: 'loading' }
  | { kind: 'missing' }
  | { kind: 'present'; revision: InputRevision }
  | { kind: 'unreadable'; waitingFor: string };

const describeKind = ({ group = '', version, kind }: InputKind): string =>
  `${kind} (${group && `${group}/`}${version})`;

const needsRediscovery = (watch: InputWatch): boolean =>
  watch.kind === 'undiscovered' && Date.now() - watch.triedAt > DISCOVERY_RETRY_INTERVAL;

const fingerprintOf = (revisions: InputRevision[]): string =>
  revisions.map(({ key, resourceVersion }) => `${key} ${resourceVersion}`).join();

/** Keeps each Composition's `inputRevisions` and `waitingFor` current, with one watch per kind of input. */
export function inputRevisionUpdater(dependencies: Dependencies): Controller {
  return async (signal) => {
    const inputs = new InputRevisions(dependencies);
    await repeat("update the inputs' revisions", UPDATE_INTERVAL, signal, dependencies.log, () => inputs.update());
    await inputs.stop();
  };
}

class InputRevisions {
  /** By `describeKind`. */
  private readonly watches = new Map<string, InputWatch>();
  private inputNames = new Set<string>();
  /** The `fleet.version` for which every status is current. Undefined once an input has changed. */
  private upToDateVersion?: number;

  constructor(private readonly dependencies: Dependencies) {}

  /** Does nothing unless something has changed since the last call. */
  async update(): Promise<void> {
    const { fleet, store } = this.dependencies;
    if (fleet.state.kind !== 'current') return;
    if (this.upToDateVersion === fleet.version && ![...this.watches.values()].some(needsRediscovery)) return;
    this.upToDateVersion = fleet.version;
    try {
      const compositions = fleet.compositions.values();
      await this.watchOnly(compositions.flatMap((composition) => this.addressesOf(composition)));
      // A write that loses a race is made again, since the winner's change raises `fleet.version`.
      await mapBounded(compositions, MAX_CONCURRENT_WRITES, async (composition) => {
        const status = this.changedStatusOf(composition);
        if (status) await store.swapStatus(composition, status);
      });
    } catch (error) {
      this.upToDateVersion = undefined;
      throw error;
    }
  }

  async stop(): Promise<void> {
    await this.watchOnly([]);
  }

  private addressesOf(composition: Composition): InputAddress[] {
    const synthesizer = this.dependencies.fleet.synthesizers.get(undefined, composition.spec.synthesizer.name);
    return synthesizer ? inputAddresses(composition, synthesizer) : [];
  }

  /** Watches the kinds of these inputs, and stops every other watch. */
  private async watchOnly(addresses: InputAddress[]): Promise<void> {
    this.inputNames = new Set(addresses.map(({ name }) => name));
    const kinds = new Map(addresses.map((address) => [describeKind(address), address]));
    for (const [key, watch] of this.watches) {
      if (kinds.has(key) && !needsRediscovery(watch)) continue;
      this.watches.delete(key);
      if (watch.kind === 'watching') await watch.cache.stop();
    }
    for (const [key, inputKind] of kinds) {
      if (!this.watches.has(key)) this.watches.set(key, await this.startWatch(inputKind));
    }
  }

  private async startWatch(inputKind: InputKind): Promise<InputWatch> {
    const { store, log } = this.dependencies;
    // One kind whose API is down must not hold up the others.
    const resource = await store.resourceOf(inputKind).catch(messageOf);
    if (typeof resource !== 'object')
      return { kind: 'undiscovered', why: resource ?? 'The cluster serves no such kind.', triedAt: Date.now() };
    const cache = new WatchCache<{ metadata: ObjectMeta }>({
      kube: store.kube,
      log,
      kind: inputKind.kind,
      path: resourcePath(resource),
      trim: ({ metadata }) => ({ metadata: trimMetadata(metadata) }),
      onState: () => (this.upToDateVersion = undefined),
      onEvent: ({ object }) => {
        if (this.inputNames.has(object.metadata.name)) this.upToDateVersion = undefined;
      },
    });
    cache.start();
    return { kind: 'watching', cache, namespaced: resource.namespaced };
  }

  private stateOf(address: InputAddress, recorded: InputRevision[]): InputState {
    /** An input whose watch is down keeps its last recorded revision. */
    function withoutWatch(why: string): InputState {
      const revision = recorded.find(({ key }) => key === address.key);
      const waitingFor = `a watch on ${describeKind(address)}, for the input ${address.key}: ${why}`;
      return revision ? { kind: 'present', revision } : { kind: 'unreadable', waitingFor };
    }

    const watch = this.watches.get(describeKind(address));
    if (!watch) return { kind: 'loading' };
    if (watch.kind === 'undiscovered') return withoutWatch(watch.why);
    const { cache, namespaced } = watch;
    if (address.bound && !namespaced) {
      const waitingFor = `the ref ${address.key} to name its ${address.kind}: a binding cannot leave its namespace`;
      return { kind: 'unreadable', waitingFor };
    }
    if (cache.state.kind === 'loading') return { kind: 'loading' };
    if (cache.state.kind !== 'current') return withoutWatch(cache.state.why);
    const object = cache.get(namespaced ? address.namespace : undefined, address.name);
    return object ? { kind: 'present', revision: revisionOf(address.key, object.metadata) } : { kind: 'missing' };
  }

  /** Undefined if there is nothing to write. */
  private changedStatusOf(composition: Composition): CompositionStatus | undefined {
    const { spec, status } = composition;
    const synthesizer = this.dependencies.fleet.synthesizers.get(undefined, spec.synthesizer.name);
    const recorded = status?.inputRevisions ?? [];
    const inputs = this.addressesOf(composition).map((address) => this.stateOf(address, recorded));
    if (inputs.some(({ kind }) => kind === 'loading')) return undefined;

    const revisions = inputs.flatMap((input) => (input.kind === 'present' ? input.revision : []));
    const unreadable = inputs.find((input) => input.kind === 'unreadable');
    const waitingFor = synthesizer
      ? (unreadable?.waitingFor ?? inputsWaitFor(composition, synthesizer, revisions))
      : `the Synthesizer ${spec.synthesizer.name} to exist`;
    if (waitingFor === status?.waitingFor && fingerprintOf(revisions) === fingerprintOf(recorded)) return undefined;
    return { ...status, inputRevisions: revisions.length > 0 ? revisions : undefined, waitingFor };
  }
}
