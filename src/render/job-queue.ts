// Shares the worker's processors among renders, so that an app that renders slowly holds up no other.
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import { HOUR, SECOND } from '../domain/common/duration.js';
import type { RenderJob } from '../domain/common/render-job.js';
import { type JobResult, runJob, TIMEOUT_MS } from './job.js';

/** How long a render may hold a common slot. Most take a tenth of a second. */
export const QUICK_TIMEOUT_MS = 3 * SECOND;
/** Enough to render one app before and after its edit at once. */
const SLOW_SLOTS = 2;
const MAX_APPS = 5000;

/**
 * A render starts in a common slot, and one app never holds all of those.
 * If it is cut off there, it starts again in a slot for slow apps, as do that app's next renders until one is quick.
 */
export class JobQueue {
  private readonly commonSlots: LimitFunction;
  private readonly slowSlots = pLimit(SLOW_SLOTS);
  private readonly slotsOfApp: LRUCache<string, LimitFunction>;
  private readonly slowApps = new LRUCache<string, true>({ max: MAX_APPS, ttl: 24 * HOUR });

  constructor(
    slotsPerApp: number,
    private readonly start: typeof runJob = runJob,
  ) {
    this.commonSlots = pLimit(slotsPerApp + 1);
    this.slotsOfApp = new LRUCache({ max: MAX_APPS, memoMethod: () => pLimit(slotsPerApp) });
  }

  async run(app: string, job: RenderJob): Promise<JobResult> {
    const result = await this.slotsOfApp.memo(app)(() => this.commonSlots(() => this.runIfQuick(app, job)));
    return result ?? this.slowSlots(() => this.runToTheLimit(app, job));
  }

  private async runIfQuick(app: string, job: RenderJob): Promise<JobResult | undefined> {
    if (this.slowApps.has(app)) return undefined;
    const result = await this.start(job, QUICK_TIMEOUT_MS);
    if (result.kind !== 'cut-off') return result;
    this.slowApps.set(app, true);
    return undefined;
  }

  private async runToTheLimit(app: string, job: RenderJob): Promise<JobResult> {
    const startedAt = performance.now();
    const result = await this.start(job, TIMEOUT_MS);
    const wasQuick = result.kind !== 'cut-off' && performance.now() - startedAt < QUICK_TIMEOUT_MS;
    if (wasQuick) this.slowApps.delete(app);
    return result;
  }
}
