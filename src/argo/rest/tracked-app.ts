import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Application } from '../../domain/common/application.js';
import type { AppView } from '../../domain/common/cluster.js';
import { SECOND } from '../../domain/common/duration.js';
import type { AppSnapshot } from '../../domain/judge/observation.js';
import { HttpError } from '../../net/errors.js';
import type { WatchSettings } from '../types.js';
import { appRoute, type ArgoApi } from './api.js';
import { EventStream } from './event-stream.js';
import { Manifests, type TreeNode } from './manifests.js';

/** A workload's status changes soon after its pods do, and no event may come for that. */
const REREAD_DELAY_MS = SECOND;

interface ResourceTree {
  nodes?: TreeNode[] | null;
}

export interface TrackedAppOptions extends WatchSettings {
  api: ArgoApi;
  id: string;
  onChange: () => void;
  onAvailabilityChange: () => void;
}

/** One Application's workloads and pods: read on demand, and kept current by a stream while it is followed. */
export class TrackedApp {
  private readonly manifests: Manifests;
  private readonly oneAtATime = pLimit(1);
  private stream?: EventStream<ResourceTree>;
  private tree?: ResourceTree;
  private view?: AppView;
  private mustRereadWorkloads = false;
  private queuedRebuild?: Promise<AppView>;
  private rereadTimer?: NodeJS.Timeout;

  constructor(
    /** The newest that is known. */
    public app: Application,
    private readonly options: TrackedAppOptions,
  ) {
    this.manifests = new Manifests(options.api);
  }

  snapshot(): AppSnapshot {
    const { stream, view } = this;
    if (stream?.whyUnavailable) return { kind: 'unavailable', why: stream.whyUnavailable };
    if (stream && view) return { kind: 'seen', view };
    return { kind: 'unavailable', why: `The resources of ${this.options.id} are still loading.` };
  }

  /** Starts the stream if need be, and brings the view up to `app`. */
  follow(): void {
    if (this.stream) {
      // A stream that has delivered nothing may be dead, and the tree may have changed along with the Application.
      this.reconnectIfFails(this.stream.hasReceivedData ? this.rebuildView() : this.read());
      return;
    }
    this.stream = new EventStream<ResourceTree>({
      ...this.options,
      kind: 'ResourceTree',
      route: appRoute(this.options.id, '/resource-tree'),
      onEvent: (tree) => {
        this.tree = tree;
        this.reconnectIfFails(this.rebuildView());
      },
      catchUp: async () => void (await this.read()),
    });
    this.stream.start();
  }

  async unfollow(): Promise<void> {
    const { stream } = this;
    this.stream = undefined;
    clearTimeout(this.rereadTimer);
    await stream?.stop();
  }

  /** Reads the tree and the workloads from the server. */
  async read(): Promise<AppView> {
    const treeBefore = this.tree;
    const tree = await this.readTree();
    // What the stream delivered meanwhile may be newer. If it is not, the stream has more to deliver.
    if (this.tree === treeBefore) this.tree = tree;
    this.mustRereadWorkloads = true;
    return this.rebuildView();
  }

  /** If `work` fails, the app is unavailable to its followers until a new stream has caught up. */
  reconnectIfFails(work: Promise<unknown>): void {
    const { stream } = this;
    work.catch((error: unknown) => stream?.fail(error));
  }

  /** Undefined for an app that has never rendered. That is no outage, since a rollout may be what fixes it. */
  private async readTree(): Promise<ResourceTree | undefined> {
    try {
      return await this.options.api.call<ResourceTree>(appRoute(this.options.id, '/resource-tree'));
    } catch (error) {
      const hasNeverRendered =
        error instanceof HttpError && /resource tree: .*(Comparison|InvalidSpec)Error/.test(error.message);
      if (hasNeverRendered) return undefined;
      throw error;
    }
  }

  /** One rebuild runs at a time, and all that are asked for during it share the next. */
  private rebuildView(): Promise<AppView> {
    this.queuedRebuild ??= this.oneAtATime(async () => {
      const { app, tree, mustRereadWorkloads } = this;
      this.queuedRebuild = undefined;
      this.mustRereadWorkloads = false;
      const view = tree ? await this.manifests.view(app, tree.nodes ?? [], mustRereadWorkloads) : { app };
      this.setView(view);
      return view;
    });
    return this.queuedRebuild;
  }

  private setView(view: AppView): void {
    const before = this.view;
    this.view = view;
    if (!this.stream || isDeepStrictEqual(view, before)) return;
    this.options.onChange();
    if (isDeepStrictEqual(view.workloads, before?.workloads)) return;
    clearTimeout(this.rereadTimer);
    this.rereadTimer = setTimeout(() => this.reconnectIfFails(this.read()), REREAD_DELAY_MS);
  }
}
