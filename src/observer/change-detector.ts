import { appId } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import type { AppView } from '../domain/common/cluster.js';
import { MINUTE } from '../domain/common/duration.js';
import {
  forceSummary,
  observe,
  observeDeletion,
  type PublishState,
  stateOfExistingApp,
  stateOfNewApp,
  type StateUpdate,
  SUMMARY_INTERVAL_MS,
  takeSummary,
} from '../domain/observer/publish-state.js';
import type { AppRow } from '../domain/observer/rows.js';
import type { Change } from '../domain/rollout/notices.js';
import { observedRow, withVersion } from './app-row.js';
import type { FleetListener } from './fleet.js';
import type { Versions } from './types.js';

/** Longer than it takes another worker to take over. A sync this recent may never have been published. */
const TAKEOVER_PERIOD_MS = MINUTE;

interface AppEntry {
  state: PublishState;
  /** Absent once it is deleted. */
  application?: Application;
  /** Whether the last summary went out before its version was known. */
  lackedVersion?: boolean;
  timer?: NodeJS.Timeout;
}

/** Turns views of apps into the changes to publish. It keeps each app's `PublishState`, and the timer of its summary. */
export class ChangeDetector implements FleetListener {
  private readonly entries = new Map<string, AppEntry>();
  private readonly startedAt = Date.now();

  constructor(
    private readonly versions: Versions,
    private readonly publish: (change: Change) => void,
  ) {}

  onView(view: AppView, existedAtStart: boolean): void {
    const state = this.entries.get(appId(view.app))?.state;
    const row = observedRow(view, state?.row);
    if (!state && existedAtStart) this.addExistingApp(row, view.app);
    else this.apply(observe(state ?? stateOfNewApp(row.app), row, this.startedAt, Date.now()), view.app);
  }

  onDeleted(app: string): void {
    const entry = this.entries.get(app);
    if (entry?.application) this.apply(observeDeletion(entry.state, Date.now()), undefined);
  }

  onVersionChange(app: string): void {
    const entry = this.entries.get(app);
    if (!entry?.lackedVersion || !entry.application) return;
    entry.lackedVersion = false;
    entry.state = forceSummary(entry.state, Date.now());
    this.setTimer(entry);
  }

  /** Pending summaries go out early, since the next publisher will take what it finds as published. */
  close(): void {
    for (const entry of this.entries.values()) {
      if (entry.state.dueAt !== undefined) this.publishSummary(entry);
      clearTimeout(entry.timer);
    }
  }

  private addExistingApp(row: AppRow, application: Application): void {
    const now = Date.now();
    const state = stateOfExistingApp(row, this.startedAt, now);
    const mayBeUnpublished = syncedAfter(application, this.startedAt - TAKEOVER_PERIOD_MS);
    this.apply({ state: mayBeUnpublished ? forceSummary(state, now) : state, instanceChanges: [] }, application);
  }

  private apply({ state, instanceChanges }: StateUpdate, application: Application | undefined): void {
    const entry = this.entries.get(state.row.app) ?? { state };
    entry.state = state;
    entry.application = application;
    this.entries.set(state.row.app, entry);
    const time = new Date().toISOString();
    for (const data of instanceChanges) this.publish({ type: 'instance.changed', time, data });
    // This starts the look-up of the version, so that git has answered by the time the summary is due.
    if (application && state.dueAt !== undefined) this.versions.current(application);
    this.setTimer(entry);
  }

  private publishSummary(entry: AppEntry): void {
    const now = Date.now();
    const { state, summary } = takeSummary(entry.state, now);
    const version = entry.application && this.versions.current(entry.application);
    entry.state = state;
    entry.lackedVersion = !version;
    this.publish({ type: 'app.status', time: new Date(now).toISOString(), data: withVersion(summary, version) });
    this.setTimer(entry);
  }

  private setTimer(entry: AppEntry): void {
    const { dueAt, deleted, row } = entry.state;
    clearTimeout(entry.timer);
    if (dueAt !== undefined) {
      // A timer can fire a millisecond early.
      const publishIfDue = (): void => (Date.now() < dueAt ? this.setTimer(entry) : this.publishSummary(entry));
      entry.timer = setTimeout(publishIfDue, dueAt - Date.now());
    } else if (deleted) {
      // The entry stays for one more interval, so that the rate limit holds if an app of that name comes back.
      entry.timer = setTimeout(() => this.entries.delete(row.app), SUMMARY_INTERVAL_MS);
    }
  }
}

function syncedAfter({ status }: Application, time: number): boolean {
  const { startedAt, finishedAt = startedAt } = status?.operationState ?? {};
  return finishedAt !== undefined && Date.parse(finishedAt) > time;
}
