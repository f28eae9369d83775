import { EventEmitter, once } from 'node:events';
import type { Log } from '../../domain/common/log.js';
import { parseCompositionId } from '../../domain/synthesis/composition-id.js';
import {
  type Composition,
  compositionId,
  type StoredMeta,
  type Synthesizer,
} from '../../domain/synthesis/resources.js';
import type { Kube } from '../client.js';
import { resourcePath } from '../paths.js';
import { WatchCache, type WatchState } from '../watch.js';
import { COMPOSITIONS, SYNTHESIZERS } from './store.js';

/** Keeps only what identifies an object, and slipway's own annotations. */
export function trimMetadata<T extends Partial<StoredMeta>>(metadata: T): T {
  const { name, namespace, uid, resourceVersion, generation, deletionTimestamp } = metadata;
  const own = Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith('slipway/'));
  const annotations = own.length > 0 ? Object.fromEntries(own) : undefined;
  return { name, namespace, uid, resourceVersion, generation, deletionTimestamp, annotations } as T;
}

/** Every Composition, without its values, and every Synthesizer, kept current by one watch each. */
export class FleetCache {
  /** Counts changes, so that a reader can tell whether there is anything new. */
  version = 0;
  readonly compositions: WatchCache<Composition>;
  readonly synthesizers: WatchCache<Synthesizer>;
  private readonly events = new EventEmitter().setMaxListeners(0);

  constructor(kube: Kube, log: Log, onRestart?: (kind: string) => void) {
    const onChange = (): void => {
      this.version++;
      this.events.emit('change');
    };
    const common = { kube, log, onRestart, onState: onChange };
    this.compositions = new WatchCache<Composition>({
      ...common,
      kind: 'Composition',
      path: resourcePath(COMPOSITIONS),
      trim: ({ metadata, spec: { values, ...spec }, status }) => ({ metadata: trimMetadata(metadata), spec, status }),
      onEvent: ({ object }) => {
        onChange();
        this.events.emit(compositionId(object));
      },
    });
    this.synthesizers = new WatchCache<Synthesizer>({
      ...common,
      kind: 'Synthesizer',
      path: resourcePath(SYNTHESIZERS),
      trim: ({ metadata, spec, status }) => ({ metadata: trimMetadata(metadata), spec, status }),
      onEvent: onChange,
    });
  }

  start(): void {
    this.compositions.start();
    this.synthesizers.start();
  }

  async stop(): Promise<void> {
    await Promise.all([this.compositions.stop(), this.synthesizers.stop()]);
  }

  get state(): WatchState {
    return this.compositions.state.kind === 'current' ? this.synthesizers.state : this.compositions.state;
  }

  composition(id: string): Composition | undefined {
    const { namespace, name } = parseCompositionId(id);
    return this.compositions.get(namespace, name);
  }

  /** Calls `listener` at each change of one Composition, until the returned function is called. */
  follow(id: string, listener: () => void): () => void {
    this.events.on(id, listener);
    return () => this.events.off(id, listener);
  }

  /** Whether `condition` came to hold within `timeoutMs`. */
  async waitUntil(condition: () => boolean, timeoutMs: number): Promise<boolean> {
    const signal = AbortSignal.timeout(timeoutMs);
    while (!condition() && !signal.aborted) await once(this.events, 'change', { signal }).catch(() => undefined);
    return condition();
  }
}
