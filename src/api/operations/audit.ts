// Who did what, and how well delivery goes.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import { may, mayForAllApps } from '../../auth/caller.js';
import { deploymentsIn } from '../../domain/audit/deployments.js';
import { type Dora, doraOf, INTERVALS } from '../../domain/audit/dora.js';
import { type AuditEntry, cutToPageSize, DEFAULT_AUDIT_LIMIT, parseCursor } from '../../domain/audit/entries.js';
import { checkPeriodWithStart } from '../../domain/audit/period.js';
import { isAppPattern, matchesLockPattern } from '../../domain/common/app-id.js';
import { demand } from '../../domain/common/validation.js';
import { AUDIT_ACTIONS, type AuditEvent } from '../../domain/rollout/events.js';
import type { TrailFilter } from '../../ledger/types.js';
import { optionalAppId } from '../input.js';
import { defineOperation } from '../operation.js';
import * as paging from '../paging.js';
import { knownApps, namedAppOrReadable } from '../readable.js';
import * as schemas from '../schemas.js';
import { optionalText, strings, time } from '../schemas.js';
import type { CallContext } from '../types.js';

const auditEntry: z.ZodType<AuditEntry> = z
  .object({
    id: z.string(),
    at: time,
    action: z.enum(AUDIT_ACTIONS),
    by: z.string(),
    subject: optionalText('What a credential proved of `by`.'),
    app: optionalText("An app, or a lock's pattern. Absent for what concerns every app."),
    reason: z.string().optional(),
    images: strings.optional(),
    until: time.describe('When a lock ends.').optional(),
    rollout: z.string().optional(),
    release: z.string().optional(),
    service: z.string().optional(),
    stage: z.string().optional(),
    status: schemas.status.optional(),
    commit: z.string().optional(),
    approvedBy: strings.describe("Who approved the rollout's pull request.").optional(),
    source: schemas.source.optional(),
    finishedAt: time.optional(),
    undoes: strings.describe('The rollouts whose versions a rollback took out of git.').optional(),
    cursor: z.string(),
  })
  .meta({ id: 'AuditEntry' });

const figures = z.object({
  deployments: z.number(),
  failedDeployments: z.number(),
  changeFailRate: z.number().describe('From 0 to 1.').nullable(),
  leadTimeSeconds: z.number().describe('The median.').nullable(),
  recoverySeconds: z.number().describe('The median.').nullable(),
});

const dora: z.ZodType<Dora> = figures
  .extend({
    deploymentsPerDay: z.number(),
    since: time,
    until: time,
    apps: strings.describe('The apps that were counted.'),
    by: z.enum(INTERVALS),
    series: z.array(figures.extend({ start: time })).describe('Oldest first.'),
  })
  .meta({ id: 'Dora' });

interface TrailView extends Pick<TrailFilter, 'apps' | 'patterns'> {
  /** Decides on what the ledger cannot: the entries that name no app. */
  shows(event: AuditEvent): boolean;
}

/** The entries of `app`, or else of all that the caller may read, with the locks and blocks that concern them. */
async function viewOf(context: CallContext, app: string | undefined): Promise<TrailView> {
  const { caller, ledger } = context;
  if (app === undefined && mayForAllApps(caller, 'read')) return { shows: () => true };
  const [known, named] = await Promise.all([knownApps(context, app), ledger.appsOfEvents()]);
  const readable = named.filter((each) => !each.includes('*') && may(caller, 'read', each));
  const apps = app === undefined ? [...new Set([...known.apps, ...readable])] : [app];
  return {
    apps,
    patterns: named.filter((each) => isAppPattern(each) && apps.some((one) => matchesLockPattern(each, one))),
    shows({ app: ofEvent, action, images = [] }) {
      if (ofEvent !== undefined || action === 'lock' || action === 'unlock') return true;
      return (action === 'block' || action === 'unblock') && images.some(known.usesImage);
    },
  };
}

/** Reads on until the page is full, since `shows` may drop entries. */
async function readPage(
  { ledger }: CallContext,
  filter: TrailFilter & TrailView,
  limit: number,
): Promise<AuditEntry[]> {
  const shown: AuditEntry[] = [];
  let { before } = filter;
  for (let size = limit; ; size = Math.max(limit, DEFAULT_AUDIT_LIMIT)) {
    const entries = await ledger.auditTrail({ ...filter, before }, size);
    shown.push(...entries.filter(filter.shows));
    const last = entries[size - 1];
    if (!last || shown.length >= limit) return shown.slice(0, limit);
    before = parseCursor(last.cursor);
    await nextTurn();
  }
}

export const auditOperations = {
  audit: defineOperation({
    summary: 'Who did what, newest first. An empty page is the end',
    route: { method: 'GET', path: '/api/v1/audit', operationId: 'listAuditEntries' },
    input: z.strictObject({
      app: schemas.app.optional(),
      since: paging.since,
      until: paging.until,
      limit: paging.limit.default(DEFAULT_AUDIT_LIMIT),
      before: optionalText('For the next page: the last `cursor` of this one.'),
    }),
    output: z.array(auditEntry),
    permission: 'read',
    apps: namedAppOrReadable,
    async handle({ app, limit, before: cursor, ...period }, context) {
      const { since, until = Infinity } = checkPeriodWithStart(period, Date.now());
      const position = cursor === undefined ? undefined : parseCursor(cursor);
      const end = until === Infinity ? undefined : { time: until, key: '' };
      const before = position && position.time < until ? position : end;
      const view = await viewOf(context, optionalAppId(app, context.argoNamespaces));
      return cutToPageSize(await readPage(context, { ...view, since, before }, limit));
    },
  }),

  dora: defineOperation({
    summary: 'The DORA figures of one app, or else of the apps of production stages',
    route: { method: 'GET', path: '/api/v1/dora', operationId: 'getDora' },
    input: z.strictObject({
      app: schemas.app.optional(),
      since: paging.since,
      by: z.enum(INTERVALS).describe("The series' step. The default is `day` up to 92 days.").optional(),
    }),
    output: dora,
    permission: 'read',
    apps: namedAppOrReadable,
    async handle({ by, ...input }, { caller, ledger, argoNamespaces, isProduction }) {
      const until = Date.now();
      const { since } = checkPeriodWithStart(input, until);
      demand(since < until, () => `"since" (${input.since}) must be in the past.`);
      const app = optionalAppId(input.app, argoNamespaces);
      const isCounted = (each: string): boolean => may(caller, 'read', each) && isProduction(each);
      const apps = app === undefined ? (await ledger.apps()).filter(isCounted).sort() : [app];
      return doraOf(deploymentsIn(await ledger.rolloutFacts(apps, since)), { apps, since, until, by });
    },
  }),
};
