import { mapBounded } from '../async.js';
import type { ObjectMeta } from '../domain/common/cluster.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { type InputAddress, inputAddresses, inputsWaitFor, revisionOf } from '../domain/synthesis/inputs.js';
import type { Composition, CompositionStatus, InputKind, InputRevision } from '../domain/synthesis/resources.js';
import { resourcePath } from '../kube/paths.js';
import { type FleetCache, slimMeta } from '../kube/synthesis/fleet.js';
import type { Store } from '../kube/synthesis/store.js';
import { WatchCache } from '../kube/watch.js';

const WRITES_AT_ONCE = 10;
const REDISCOVER_AFTER = 5 * SECOND;

type Watched =
  { cache: WatchCache<{ metadata: ObjectMeta }>; namespaced: boolean } | { cache?: undefined; why: string; at: number };

const kindKey = ({ group = '', version, kind }: InputKind): string => `${kind} (${group && `${group}/`}${version})`;

/** Keeps each Composition's `inputRevisions` and `waitingFor` current, with one watch per kind of input. */
export class InputKeeper {
  private readonly watched = new Map<string, Watched>();
  private names = new Set<string>();
  private settledAt?: number;

  constructor(
    private readonly store: Store,
    private readonly fleet: FleetCache,
    private readonly log: Log,
  ) {}

  /** Does nothing unless something has changed since the last call. */
  async update(): Promise<void> {
    const { fleet, store } = this;
    const undiscovered = [...this.watched.values()].some((one) => !one.cache && this.isStale(one));
    if (fleet.state.is !== 'current' || (this.settledAt === fleet.version && !undiscovered)) return;
    this.settledAt = fleet.version;
    try {
      const compositions = fleet.compositions.values();
      await this.watch(compositions.flatMap((composition) => this.addressesOf(composition)));
      // A write that loses a race is made again, since the winner's change counts as new.
      await mapBounded(compositions, WRITES_AT_ONCE, async (composition) => {
        const status = this.statusOf(composition);
        if (status) await store.swapStatus(composition, status);
      });
    } catch (error) {
      this.settledAt = undefined;
      throw error;
    }
  }

  async stop(): Promise<void> {
    await this.watch([]);
  }

  private isStale(watched: Watched): boolean {
    return !watched.cache && Date.now() - watched.at > REDISCOVER_AFTER;
  }

  private addressesOf(composition: Composition): InputAddress[] {
    const synthesizer = this.fleet.synthesizers.get(undefined, composition.spec.synthesizer.name);
    return synthesizer ? inputAddresses(composition, synthesizer) : [];
  }

  private async watch(addresses: InputAddress[]): Promise<void> {
    this.names = new Set(addresses.map(({ name }) => name));
    const kinds = new Map(addresses.map((address) => [kindKey(address), address]));
    for (const [key, watched] of this.watched) {
      if (kinds.has(key) && !this.isStale(watched)) continue;
      this.watched.delete(key);
      await watched.cache?.stop();
    }
    for (const [key, kind] of kinds) if (!this.watched.has(key)) this.watched.set(key, await this.open(kind));
  }

  private async open(kind: InputKind): Promise<Watched> {
    // One kind whose API is down must not hold up the others.
    const resource = await this.store.resourceOf(kind).catch(messageOf);
    if (typeof resource !== 'object') return { why: resource ?? 'The cluster serves no such kind.', at: Date.now() };
    const cache = new WatchCache<{ metadata: ObjectMeta }>({
      kube: this.store.kube,
      log: this.log,
      kind: kind.kind,
      path: resourcePath(resource),
      trim: ({ metadata }) => ({ metadata: slimMeta(metadata) }),
      onState: () => (this.settledAt = undefined),
      onEvent: ({ object }) => {
        if (this.names.has(object.metadata.name)) this.settledAt = undefined;
      },
    });
    cache.start();
    return { cache, namespaced: resource.namespaced };
  }

  /** Undefined while its kind loads. An input that cannot be seen keeps its last known revision. */
  private look(
    address: InputAddress,
    known?: InputRevision,
  ): { revision?: InputRevision; trouble?: string } | undefined {
    const watched = this.watched.get(kindKey(address));
    const blind = (why: string): ReturnType<InputKeeper['look']> =>
      known ? { revision: known } : { trouble: `a watch on ${kindKey(address)}, for the input ${address.key}: ${why}` };
    if (!watched?.cache) return watched && blind(watched.why);
    const { cache, namespaced } = watched;
    if (address.bound && !namespaced)
      return { trouble: `the ref ${address.key} to name its ${address.kind}: a binding cannot leave its namespace` };
    if (cache.state.is !== 'current') return cache.state.is === 'loading' ? undefined : blind(cache.state.why);
    const object = cache.get(namespaced ? address.namespace : undefined, address.name);
    return { revision: object && revisionOf(address.key, object.metadata) };
  }

  /** Undefined if there is nothing to write. */
  private statusOf(composition: Composition): CompositionStatus | undefined {
    const { spec, status } = composition;
    const synthesizer = this.fleet.synthesizers.get(undefined, spec.synthesizer.name);
    const known = status?.inputRevisions ?? [];
    const sightings = this.addressesOf(composition).map((address) =>
      this.look(
        address,
        known.find(({ key }) => key === address.key),
      ),
    );
    if (sightings.includes(undefined)) return undefined;
    const revisions = sightings.flatMap((sighting) => sighting?.revision ?? []);
    const waitingFor = synthesizer
      ? (sightings.find((sighting) => sighting?.trouble)?.trouble ?? inputsWaitFor(composition, synthesizer, revisions))
      : `the Synthesizer ${spec.synthesizer.name} to exist`;
    const fingerprint = (list: InputRevision[]): string =>
      list.map((one) => `${one.key} ${one.resourceVersion}`).join();
    if (waitingFor === status?.waitingFor && fingerprint(revisions) === fingerprint(known)) return undefined;
    return { ...status, inputRevisions: revisions.length > 0 ? revisions : undefined, waitingFor };
  }
}
