import type { AppSnapshot, ArgoCd, Unsubscribe } from '../../argo/types.js';
import { appId } from '../../domain/common/app-id.js';
import { type Application, revisionsOf, sourcesOf } from '../../domain/common/application.js';
import { SECOND } from '../../domain/common/duration.js';
import { messageOf } from '../../domain/common/errors.js';
import { repositoryKey } from '../../domain/common/files.js';
import type { Log } from '../../domain/common/log.js';
import type { Expectation } from '../../domain/judge/expectation.js';
import { operationKey, operationOf } from '../../domain/judge/operation.js';
import type { Action, Observation } from '../../domain/judge/types.js';
import type { Repositories } from '../../git/types.js';
import type { Ledger } from '../../ledger/types.js';
import type { Refresher } from '../../observer/refresher.js';
import type { Versions } from '../../observer/types.js';
import { atHeads, isEndedVersion, placeRevision } from './history.js';

export interface Surroundings {
  argo: ArgoCd;
  versions: Versions;
  repositories: Repositories;
  ledger: Ledger;
  refresher: Refresher;
  log: Log;
}

type Answers = Pick<Observation, 'parent' | 'standings' | 'window' | 'endedOperation' | 'failures'>;

/** Without `repoURL`, wherever the candidate reads the child from. */
function isParentOf(child: Application, candidate: Application, repoURL?: string): boolean {
  const { name, namespace } = child.metadata;
  const listsChild = candidate.status?.resources?.some(
    (resource) => resource.kind === 'Application' && resource.name === name && resource.namespace === namespace,
  );
  const readsRepository = sourcesOf(candidate.spec).some(
    (one) => repoURL === undefined || repositoryKey(one.repoURL) === repositoryKey(repoURL),
  );
  return Boolean(listsChild) && readsRepository;
}

/** The judge's eyes and hands for one rollout: it gathers observations, and does the actions in the background. */
export class Lookout {
  /** Undefined until the watch has spoken. */
  private sighting?: AppSnapshot;
  /** The answer to a `look`, which is fresh for one observation. */
  private looked?: AppSnapshot;
  private readonly answers: Answers = {};
  private readonly underWay = new Set<string>();
  private readonly subscriptions: Unsubscribe[];
  /** The answer to `read-heads`, until the app renders again. */
  private atHeads?: Application;
  private soughtParent = false;
  private parent?: string;
  private readsVersion = false;
  private closed = false;

  constructor(
    private readonly world: Surroundings,
    private readonly expectation: Expectation,
    private readonly onChange: () => void,
  ) {
    this.subscriptions = [
      world.argo.follow(expectation.app, (sighting) => {
        this.sighting = sighting;
        if (sighting.kind === 'seen') this.seekParent(sighting.view.app);
        onChange();
      }),
      world.versions.onChange((app) => app === expectation.app && onChange()),
    ];
  }

  /** Whether there is anything to tell a person yet. */
  get hasSighting(): boolean {
    return this.sighting !== undefined;
  }

  observe(): Omit<Observation, 'clocks'> {
    const { looked, answers } = this;
    this.looked = undefined;
    const sighting = looked ?? this.sighting ?? { kind: 'unavailable', why: 'the app is being loaded' };
    if (looked && looked !== this.sighting) queueMicrotask(this.onChange);
    const version = sighting.kind === 'seen' ? this.versionOf(sighting.view.app) : undefined;
    return { ...answers, sighting, fresh: looked !== undefined, version };
  }

  /** `app` is the one that the judge saw. A failure is one more thing for it to observe. */
  perform(action: Action, app: Application | undefined): void {
    const key = Object.values(action).join(' ');
    if (this.underWay.has(key)) return;
    this.underWay.add(key);
    void this.attempt(action, app).then((failure) => {
      const { failures } = this.answers;
      const isNews = failure !== failures?.[action.kind];
      if (failure && isNews)
        this.report('warn', { action: action.kind, error: failure }, 'an action will be tried again');
      this.answers.failures = { ...failures, [action.kind]: failure };
      this.underWay.delete(key);
      if (isNews || action.kind !== 'refresh') this.onChange();
    });
  }

  close(): void {
    this.closed = true;
    for (const unsubscribe of this.subscriptions) unsubscribe();
  }

  /** A rollout knows what its own commit sets, so the usual one costs git nothing. */
  private versionOf(app: Application): Observation['version'] {
    const { change, file } = this.expectation;
    const isLater = revisionsOf(app.status?.sync).some((revision) => this.answers.standings?.[revision] === 'later');
    if (app.status?.sync?.status !== 'Unknown') this.atHeads = undefined;
    const isNeeded = !change || this.readsVersion || (isLater && file === undefined);
    return isNeeded ? this.world.versions.current(this.atHeads ?? app) : undefined;
  }

  private async attempt(action: Action, app: Application | undefined): Promise<string | undefined> {
    try {
      if (action.kind === 'refresh') await this.refresh(action.hard, action.maxAge);
      else if (action.kind === 'nudge') await this.world.refresher.nudge(this.expectation.app);
      else if (action.kind === 'look') await this.look();
      else if (action.kind === 'read-version') this.readsVersion = true;
      else if (action.kind === 'place') await this.place(action.revision, action.mayBeHead);
      else if (action.kind === 'read-heads') this.atHeads = app && (await atHeads(this.world.repositories, app));
      else if (app) await this.handleSync(action, app);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  private async refresh(hard: boolean, maxAge: number): Promise<void> {
    const apps = [this.expectation.app, ...(this.parent ? [this.parent] : [])];
    await Promise.all(apps.map((app) => this.world.refresher.refresh(app, hard, maxAge)));
  }

  private async look(): Promise<void> {
    const before = this.sighting;
    try {
      const view = await this.world.argo.view(this.expectation.app);
      this.looked = view ? { kind: 'seen', view } : { kind: 'gone' };
      // It is newer than the cache, but no substitute for a watch that is down.
      if (before && before.kind !== 'unavailable' && before === this.sighting) this.sighting = this.looked;
    } catch (error) {
      this.looked = { kind: 'unavailable', why: messageOf(error) };
    }
  }

  private async place(revision: string, mayBeHead: boolean): Promise<void> {
    const standings = (this.answers.standings ??= {});
    try {
      standings[revision] = await placeRevision(this.world.repositories, this.expectation, revision, mayBeHead);
    } catch (error) {
      if (!mayBeHead) standings[revision] = 'unknown';
      throw error;
    }
  }

  private async handleSync(action: Action, app: Application): Promise<void> {
    const { argo, ledger } = this.world;
    const operation = operationOf(app);
    if (action.kind === 'check-window') {
      this.answers.window = { at: Date.now(), closed: await argo.closedWindow(app, action.of) };
    } else if (action.kind === 'check-blocker') {
      if (operation && (await isEndedVersion(this.world, this.expectation, operation, action.revision)))
        this.answers.endedOperation = operationKey(operation);
    } else if ((await ledger.isWanted(this.expectation.rollout)) && !this.closed) {
      if (action.kind === 'sync') {
        if (await argo.sync(app)) this.report('info', {}, 'started a sync');
      } else {
        await argo.terminate(app);
        this.report('info', { operation: operationKey(operation) }, 'terminated a sync that blocked the rollout');
      }
    }
  }

  /** `slipway/write-to` may have put the change into the manifest of this Application, which another one applies. */
  private seekParent(child: Application): void {
    const { change } = this.expectation;
    if (this.soughtParent || !child.metadata.annotations?.['slipway/write-to']) return;
    this.soughtParent = true;
    const follow = (all: Application[]): void => {
      const parent = all.find((candidate) => isParentOf(child, candidate, change?.repoURL));
      if (!parent || this.closed) return;
      this.parent = appId(parent);
      // If this fails, the judge's next refresh includes the parent.
      this.world.refresher.refresh(this.parent, false, change ? 0 : SECOND).catch(() => undefined);
      // A rollout that only watches has no commit to look for there.
      if (!change) return;
      this.answers.parent = parent;
      this.subscriptions.push(
        this.world.argo.follow(this.parent, (sighting) => {
          if (sighting.kind === 'seen') this.answers.parent = sighting.view.app;
          this.onChange();
        }),
      );
    };
    this.world.argo.applications().then(follow, () => (this.soughtParent = false));
  }

  private report(level: 'info' | 'warn', fields: Record<string, unknown>, message: string): void {
    const { rollout, app } = this.expectation;
    this.world.log[level]({ rollout, app, ...fields }, message);
  }
}
