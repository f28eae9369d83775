import { setMaxListeners } from 'node:events';
import type { ArgoCd, ArgoConnections, Unsubscribe } from '../../argo/types.js';
import type { Checks } from '../../checks/checks.js';
import { appId } from '../../domain/common/app-id.js';
import { type Application, revisionsOf, sourcesOf } from '../../domain/common/application.js';
import type { AppView } from '../../domain/common/cluster.js';
import { SECOND } from '../../domain/common/duration.js';
import { messageOf } from '../../domain/common/errors.js';
import { repositoryKey } from '../../domain/common/files.js';
import type { Log } from '../../domain/common/log.js';
import type { Expectation } from '../../domain/judge/expectation.js';
import { extend } from '../../domain/judge/extend.js';
import { pendingRefreshOf } from '../../domain/judge/facts/gather.js';
import { type Action, actionKey, type AppSnapshot, type Observation } from '../../domain/judge/observation.js';
import { operationKey, operationOf } from '../../domain/judge/operation.js';
import { keyOf } from '../../domain/judge/resources.js';
import type { Repositories } from '../../git/types.js';
import type { Ledger } from '../../ledger/types.js';
import type { Refresher } from '../../observer/refresher.js';
import type { Versions } from '../../observer/types.js';
import { readEvents } from './evidence.js';
import { atHeads, isAbandonedVersion, locateRevision } from './git-queries.js';

export interface CollectorDependencies {
  argo: ArgoConnections;
  versions: Versions;
  repositories: Repositories;
  ledger: Ledger;
  checks: Checks;
  refresher: Refresher;
  log: Log;
}

type Answers = Omit<Observation, 'snapshot' | 'fresh' | 'version' | 'schedules'>;

const LOADING: AppSnapshot = { kind: 'unavailable', why: 'the app is being loaded' };

/** Without `repoURL`, wherever the candidate reads the child from. */
function isParentOf(child: Application, candidate: Application, repoURL?: string): boolean {
  const { name, namespace } = child.metadata;
  const listsChild = candidate.status?.resources?.some(
    (resource) => resource.kind === 'Application' && resource.name === name && resource.namespace === namespace,
  );
  const readsRepository = sourcesOf(candidate.spec).some(
    (source) => repoURL === undefined || repositoryKey(source.repoURL) === repositoryKey(repoURL),
  );
  return Boolean(listsChild) && readsRepository;
}

/** For one rollout, collects what the judge observes, and performs its actions in the background. */
export class ObservationCollector {
  private readonly argo: ArgoCd;
  /** Undefined until the watch has delivered one. */
  private watched?: AppSnapshot;
  /** The answer to `read-app`, which is fresh for one observation. */
  private freshlyRead?: AppSnapshot;
  private readonly answers: Answers = {};
  private readonly actionsUnderWay = new Set<string>();
  private readonly subscriptions: Unsubscribe[];
  /** The answer to `read-heads`, until the app renders again. */
  private appAtHeads?: Application;
  private hasSoughtParent = false;
  private parentId?: string;
  private isVersionRequested = false;
  private readonly closed = new AbortController();

  constructor(
    private readonly dependencies: CollectorDependencies,
    private readonly expectation: Expectation,
    private readonly onChange: () => void,
  ) {
    // Each measurement under way listens.
    setMaxListeners(Infinity, this.closed.signal);
    this.argo = dependencies.argo.for(expectation.app);
    this.subscriptions = [
      this.argo.follow(expectation.app, (snapshot) => {
        this.watched = snapshot;
        if (snapshot.kind === 'seen') this.seekParent(snapshot.view.app);
        onChange();
      }),
      dependencies.versions.onChange((app) => app === expectation.app && onChange()),
    ];
  }

  /** Whether there is anything to tell a person yet. */
  get hasLoaded(): boolean {
    return this.watched !== undefined;
  }

  observe(): Observation {
    const { freshlyRead, answers } = this;
    this.freshlyRead = undefined;
    const snapshot = freshlyRead ?? this.watched ?? LOADING;
    // The watch's snapshot has yet to be judged.
    if (freshlyRead && freshlyRead !== this.watched) queueMicrotask(this.onChange);
    const version = snapshot.kind === 'seen' ? this.versionOf(snapshot.view.app) : undefined;
    return extend(answers, { snapshot, fresh: freshlyRead !== undefined, version, schedules: this.schedules() });
  }

  /** `view` is the one that the judge saw. A failure is one more thing for it to observe. */
  start(action: Action, view: AppView | undefined): void {
    const key = actionKey(action);
    if (this.actionsUnderWay.has(key)) return;
    this.actionsUnderWay.add(key);
    void this.perform(action, view)
      .then(() => undefined, messageOf)
      .then((failure) => {
        this.actionsUnderWay.delete(key);
        const { failures } = this.answers;
        const isNews = failure !== failures?.[action.kind];
        if (failure && isNews)
          this.log('warn', { action: action.kind, error: failure }, 'an action will be tried again');
        this.answers.failures = { ...failures, [action.kind]: failure };
        // A refresh is answered through the watch.
        if (isNews || action.kind !== 'refresh') this.onChange();
      });
  }

  close(): void {
    this.closed.abort();
    for (const unsubscribe of this.subscriptions) unsubscribe();
  }

  /** A rollout knows what its own commit sets, so the usual one costs git nothing. */
  private versionOf(app: Application): Observation['version'] {
    const { change, file } = this.expectation;
    const isLater = revisionsOf(app.status?.sync).some((revision) => this.answers.positions?.[revision] === 'later');
    if (app.status?.sync?.status !== 'Unknown') this.appAtHeads = undefined;
    const isNeeded = !change || this.isVersionRequested || (isLater && file === undefined);
    return isNeeded ? this.dependencies.versions.current(this.appAtHeads ?? app) : undefined;
  }

  private schedules(): Observation['schedules'] {
    const entries = this.expectation.settings.checks?.flatMap((name) => {
      const schedule = this.dependencies.checks.scheduleOf(name);
      return schedule ? [[name, schedule] as const] : [];
    });
    return entries && Object.fromEntries(entries);
  }

  private async perform(action: Action, view: AppView | undefined): Promise<void> {
    switch (action.kind) {
      case 'refresh':
        return this.refresh(action.hard, action.maxAge);
      case 'nudge':
        return view && this.switchPendingRefresh(view.app);
      case 'read-app':
        return this.readApp();
      case 'read-version':
        this.isVersionRequested = true;
        return;
      case 'locate-revision':
        return this.locateRevision(action.revision, action.mayBeHead);
      case 'read-events':
        return view && this.readEvents(view, action.of);
      case 'read-resources':
        return view && this.readResources(view.app, action.keys.split(','));
      case 'read-application-set':
        return view && this.readApplicationSet(view.app);
      case 'read-heads':
        this.appAtHeads = view && (await atHeads(this.dependencies.repositories, view.app));
        return;
      case 'check-window':
        return view && this.checkWindow(view.app, action.of);
      case 'check-blocker':
        return view && this.checkBlocker(view.app, action.revision);
      case 'measure':
        return view && this.measure(view.app, action.check, action.since);
      case 'sync':
        return view && this.sync(view.app);
      case 'terminate':
        return view && this.terminate(view.app);
    }
  }

  private async refresh(hard: boolean, maxAge: number): Promise<void> {
    const apps = [this.expectation.app, ...(this.parentId ? [this.parentId] : [])];
    await Promise.all(apps.map((app) => this.dependencies.refresher.refresh(app, hard, maxAge)));
  }

  /** The judge may ask only once, so the switch is left out only if the watch has ended or shown that refresh to be over. */
  private switchPendingRefresh(app: Application): Promise<void> {
    const isStillPending = (): boolean => {
      if (this.closed.signal.aborted) return false;
      return this.watched?.kind !== 'seen' || pendingRefreshOf(this.watched.view.app) === pendingRefreshOf(app);
    };
    return this.dependencies.refresher.switchPendingType(this.expectation.app, isStillPending);
  }

  private async readApp(): Promise<void> {
    const before = this.watched;
    try {
      const view = await this.argo.view(this.expectation.app);
      this.freshlyRead = view ? { kind: 'seen', view } : { kind: 'gone' };
      // It is newer than the cache, but no substitute for a watch that is down.
      const isWatchUp = before !== undefined && before.kind !== 'unavailable';
      if (isWatchUp && before === this.watched) this.watched = this.freshlyRead;
    } catch (error) {
      this.freshlyRead = { kind: 'unavailable', why: messageOf(error) };
    }
  }

  private async readEvents(view: AppView, subject: string): Promise<void> {
    const events = await readEvents(this.argo, view, [subject]);
    this.answers.events = { ...this.answers.events, ...events };
  }

  private async readResources(app: Application, keys: string[]): Promise<void> {
    const resources = (app.status?.resources ?? []).filter((resource) => keys.includes(keyOf(resource)));
    const images = await Promise.all(
      resources.map((resource) => this.argo.imagesIn(app, resource).catch(() => undefined)),
    );
    this.answers.imagesInResources = images.flatMap((named) => named ?? []);
    this.answers.unreadableResources = resources.filter((_resource, index) => !images[index]).map(keyOf);
  }

  private async readApplicationSet(app: Application): Promise<void> {
    const owner = app.metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet');
    this.answers.hasRollingSync = owner && (await this.argo.hasRollingSync(app, owner.name));
  }

  private async locateRevision(revision: string, mayBeHead: boolean): Promise<void> {
    const positions = (this.answers.positions ??= {});
    try {
      positions[revision] = await locateRevision(this.dependencies.repositories, this.expectation, revision, mayBeHead);
    } catch (error) {
      if (!mayBeHead) positions[revision] = 'unknown';
      throw error;
    }
  }

  private async checkWindow(app: Application, kind: 'auto' | 'manual'): Promise<void> {
    this.answers.window = { at: Date.now(), closed: await this.argo.closedWindow(app, kind) };
  }

  private async checkBlocker(app: Application, revision: string | undefined): Promise<void> {
    const operation = operationOf(app);
    if (operation && (await isAbandonedVersion(this.dependencies, this.expectation, operation, revision)))
      this.answers.abandonedOperation = operationKey(operation);
  }

  private async measure(application: Application, check: string, since: number): Promise<void> {
    const { app, release } = this.expectation;
    const at = Date.now();
    const reading = await this.dependencies.checks.measure(
      check,
      { app, application, release },
      since,
      this.closed.signal,
    );
    this.answers.measurements = { ...this.answers.measurements, [check]: { ...reading, at } };
  }

  private async sync(app: Application): Promise<void> {
    if ((await this.mayAct()) && (await this.argo.sync(app))) this.log('info', {}, 'started a sync');
  }

  private async terminate(app: Application): Promise<void> {
    if (!(await this.mayAct())) return;
    await this.argo.terminate(app);
    this.log('info', { operation: operationKey(operationOf(app)) }, 'terminated a sync that blocked the rollout');
  }

  /** A cancel reaches the ledger sooner than it reaches the activity. */
  private async mayAct(): Promise<boolean> {
    return (await this.dependencies.ledger.isWanted(this.expectation.rollout)) && !this.closed.signal.aborted;
  }

  /** `slipway/write-to` may have put the change into the manifest of this Application, which another one applies. */
  private seekParent(child: Application): void {
    if (this.hasSoughtParent || !child.metadata.annotations?.['slipway/write-to']) return;
    this.hasSoughtParent = true;
    this.argo.applications().then(
      (all) =>
        this.followParent(all.find((candidate) => isParentOf(child, candidate, this.expectation.change?.repoURL))),
      () => (this.hasSoughtParent = false),
    );
  }

  private followParent(parent: Application | undefined): void {
    if (!parent || this.closed.signal.aborted) return;
    const { change } = this.expectation;
    this.parentId = appId(parent);
    // If this fails, the judge's next refresh includes the parent.
    this.dependencies.refresher.refresh(this.parentId, false, change ? 0 : SECOND).catch(() => undefined);
    // A rollout that only watches has no commit to look for there.
    if (!change) return;
    this.answers.parent = parent;
    this.subscriptions.push(
      this.argo.follow(this.parentId, (snapshot) => {
        if (snapshot.kind === 'seen') this.answers.parent = snapshot.view.app;
        this.onChange();
      }),
    );
  }

  private log(level: 'info' | 'warn', fields: Record<string, unknown>, message: string): void {
    const { rollout, app } = this.expectation;
    this.dependencies.log[level]({ rollout, app, ...fields }, message);
  }
}
