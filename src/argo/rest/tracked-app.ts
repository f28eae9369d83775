import { isDeepStrictEqual } from 'node:util';
import type { Application } from '../../domain/common/application.js';
import type { AppView } from '../../domain/common/cluster.js';
import { SECOND } from '../../domain/common/duration.js';
import { HttpError } from '../../kube/http.js';
import type { AppSnapshot, WatchSettings } from '../types.js';
import { appRoute, type ArgoApi } from './api.js';
import { EventStream } from './event-stream.js';
import { Manifests, type TreeNode } from './manifests.js';

/** A workload's status follows its pods' last change, and no event may come for that. */
const SETTLING_TIME = SECOND;

type Tree = { nodes?: TreeNode[] | null };

export interface TrackedAppOptions extends WatchSettings {
  api: ArgoApi;
  id: string;
  onChange: () => void;
  onTroubleChange: () => void;
}

/** What runs for one Application: read on demand, and kept current by a stream while it is followed. */
export class TrackedApp {
  usedAt = Date.now();
  private readonly manifests: Manifests;
  private stream?: EventStream<Tree>;
  private tree?: Tree;
  private view?: AppView;
  private rereadWorkloads = false;
  private lastPass: Promise<unknown> = Promise.resolve();
  private nextPass?: Promise<AppView>;
  private settling?: NodeJS.Timeout;

  constructor(
    /** The newest that is known. */
    public app: Application,
    private readonly options: TrackedAppOptions,
  ) {
    this.manifests = new Manifests(options.api);
  }

  sighting(): AppSnapshot {
    if (this.view && this.stream && !this.stream.trouble) return { kind: 'seen', view: this.view };
    return {
      kind: 'unavailable',
      why: this.stream?.trouble ?? `The resources of ${this.options.id} are still loading.`,
    };
  }

  /** Starts the stream if need be, and brings the view up to `app`. */
  follow(): void {
    // A stream that has never spoken may be dead, and then the tree changes unheard along with the Application.
    if (this.stream) return this.inBackground(this.stream.hasSpoken ? this.pass() : this.read());
    this.stream = new EventStream<Tree>({
      ...this.options,
      kind: 'ResourceTree',
      route: appRoute(this.options.id, '/resource-tree'),
      onEvent: (tree) => {
        this.tree = tree;
        this.inBackground(this.pass());
      },
      catchUp: async () => void (await this.read()),
    });
    this.stream.start();
  }

  async unfollow(): Promise<void> {
    const { stream } = this;
    this.stream = undefined;
    clearTimeout(this.settling);
    await stream?.stop();
  }

  /** Reads the tree and the workloads afresh. */
  async read(): Promise<AppView> {
    const before = this.tree;
    const tree = await this.options.api
      .call<Tree>(appRoute(this.options.id, '/resource-tree'))
      .catch((error: unknown) => {
        // An app that has never rendered has no tree, and a rollout may be what mends it.
        if (error instanceof HttpError && /resource tree: .*(Comparison|InvalidSpec)Error/.test(error.message))
          return undefined;
        throw error;
      });
    // What the stream brought meanwhile may be newer. If it is not, the stream has more to bring.
    if (this.tree === before) this.tree = tree;
    this.rereadWorkloads = true;
    return this.pass();
  }

  /** While followed, a failure makes followers blind until a retry has caught up. */
  inBackground(work: Promise<unknown>): void {
    const { stream } = this;
    work.catch((error: unknown) => stream?.fail(error));
  }

  /** One pass runs at a time. Whatever changes during it shares the next. */
  private pass(): Promise<AppView> {
    this.nextPass ??= this.lastPass.then(async () => {
      const { app, tree, rereadWorkloads } = this;
      this.nextPass = undefined;
      this.rereadWorkloads = false;
      return this.show(tree ? await this.manifests.view(app, tree.nodes ?? [], rereadWorkloads) : { app });
    });
    this.lastPass = this.nextPass.catch(() => {});
    return this.nextPass;
  }

  private show(view: AppView): AppView {
    const before = this.view;
    this.view = view;
    if (!this.stream || isDeepStrictEqual(view, before)) return view;
    this.options.onChange();
    if (!isDeepStrictEqual(view.workloads, before?.workloads)) {
      clearTimeout(this.settling);
      this.settling = setTimeout(() => this.inBackground(this.read()), SETTLING_TIME);
    }
    return view;
  }
}
