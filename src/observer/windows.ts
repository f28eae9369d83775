import { appId } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import type { AppView } from '../domain/common/cluster.js';
import { MINUTE } from '../domain/common/duration.js';
import {
  type AppWindow,
  blank,
  inherited,
  observe,
  observeGone,
  retell,
  type Step,
  summarise,
  WINDOW,
} from '../domain/observer/window.js';
import type { Change } from '../domain/rollout/notices.js';
import { observedRow, withVersion } from './app-rows.js';
import type { Onlooker } from './fleet.js';
import type { Versions } from './types.js';

interface Entry {
  window: AppWindow;
  /** Absent once it is gone. */
  application?: Application;
  /** Whether the last summary went out before git had told its version. */
  lackedVersion?: boolean;
  timer?: NodeJS.Timeout;
}

/** Longer than it takes another worker to take over. What changed that lately may never have been told. */
const HANDOVER = MINUTE;

function syncedAfter({ status }: Application, time: number): boolean {
  const { startedAt, finishedAt = startedAt } = status?.operationState ?? {};
  return finishedAt !== undefined && Date.parse(finishedAt) > time;
}

/** Keeps each app's window, and its timer. */
export class Windows implements Onlooker {
  private readonly entries = new Map<string, Entry>();
  private readonly since = Date.now();

  constructor(
    private readonly versions: Versions,
    private readonly publish: (change: Change) => void,
  ) {}

  seen(view: AppView, isOld: boolean): void {
    const known = this.entries.get(appId(view.app))?.window;
    const [row, now] = [observedRow(view, known?.row), Date.now()];
    if (known || !isOld) return this.take(observe(known ?? blank(row.app), row, this.since, now), view.app);
    const window = inherited(row, this.since, now);
    const mayBeUntold = syncedAfter(view.app, this.since - HANDOVER);
    this.take({ window: mayBeUntold ? retell(window, now) : window, transitions: [] }, view.app);
  }

  gone(app: string): void {
    const entry = this.entries.get(app);
    if (entry?.application) this.take(observeGone(entry.window, Date.now()), undefined);
  }

  versionChanged(app: string): void {
    const entry = this.entries.get(app);
    if (!entry?.lackedVersion || !entry.application) return;
    Object.assign(entry, { lackedVersion: false, window: retell(entry.window, Date.now()) });
    this.arm(entry);
  }

  /** Summaries that were due go out early, since the next publisher will take them for old news. */
  close(): void {
    for (const entry of this.entries.values()) {
      if (entry.window.dueAt !== undefined) this.tell(entry);
      clearTimeout(entry.timer);
    }
  }

  private take({ window, transitions }: Step, application: Application | undefined): void {
    const entry = this.entries.get(window.row.app) ?? { window };
    this.entries.set(window.row.app, Object.assign(entry, { window, application }));
    const time = new Date().toISOString();
    for (const data of transitions) this.publish({ type: 'instance.changed', time, data });
    // Starts the look-up, so that git has answered by the time the summary is due.
    if (application && window.dueAt !== undefined) this.versions.current(application);
    this.arm(entry);
  }

  private tell(entry: Entry): void {
    const now = Date.now();
    const { window, summary } = summarise(entry.window, now);
    const version = entry.application && this.versions.current(entry.application);
    Object.assign(entry, { window, lackedVersion: !version });
    this.publish({ type: 'app.status', time: new Date(now).toISOString(), data: withVersion(summary, version) });
    this.arm(entry);
  }

  private arm(entry: Entry): void {
    const { dueAt, deleted, row } = entry.window;
    clearTimeout(entry.timer);
    if (dueAt !== undefined) {
      // A timer can fire a millisecond early.
      entry.timer = setTimeout(() => (Date.now() < dueAt ? this.arm(entry) : this.tell(entry)), dueAt - Date.now());
    } else if (deleted) {
      // Kept for one more window, in case an app of that name comes back.
      entry.timer = setTimeout(() => this.entries.delete(row.app), WINDOW);
    }
  }
}
