// The page's addresses. Each view is `/` with a query, so that links are relative and work below a proxy's path prefix.
import { quoted } from '../../domain/common/errors.js';
import { checkApp, checkKnownId, demand } from '../../domain/common/validation.js';
import { checkService } from '../../domain/release/request.js';
import { checkStatus } from '../../domain/rollout/list-filter.js';
import type { Status } from '../../domain/rollout/result.js';

export interface Filter {
  /** As it was typed: an app, or a part of a name. */
  app?: string;
  status?: Status;
  /** Rollouts that started up to this time. */
  until?: string;
  /** With `until`: the last rollout of the page before, which started at that time. */
  before?: string;
}

export interface ListAddress {
  kind: 'apps' | 'services' | 'attention';
  app?: string;
  /** From 1. */
  page: number;
}

export interface ReportAddress {
  kind: 'dora' | 'audit';
  app?: string;
  since: string;
  before?: string;
}

export type Address =
  | ({ kind: 'overview' } & Filter)
  | { kind: 'rollout' | 'release'; id: string }
  | { kind: 'service'; service: string }
  | ListAddress
  | ReportAddress;

const PART_OF_APP = /^[a-z0-9.:/-]{1,400}$/;

function parseTime(text: string): string {
  demand(!Number.isNaN(Date.parse(text)), () => `${quoted(text)} is not a time: write it like 2030-01-31T12:00:00Z.`);
  return new Date(text).toISOString();
}

function parsePage(text = '1'): number {
  demand(/^[1-9]\d{0,5}$/.test(text), () => `${quoted(text)} is not a page: give a number from 1.`);
  return Number(text);
}

/** Throws a `UsageError`. */
export function addressOf(query: URLSearchParams): Address {
  const read = (name: string): string | undefined => query.get(name)?.trim() || undefined;
  const [rollout, release, service, view] = ['rollout', 'release', 'service', 'view'].map(read);
  if (rollout) return { kind: 'rollout', id: checkKnownId(rollout) };
  if (release) return { kind: 'release', id: checkKnownId(release) };
  if (service) return { kind: 'service', service: checkService(service) };

  const typed = read('app')?.toLowerCase();
  const app = typed && (PART_OF_APP.test(typed) ? typed : checkApp(typed));
  const [status, until, before] = ['status', 'until', 'before'].map(read);
  if (view === 'apps' || view === 'services' || view === 'attention')
    return { kind: view, app, page: parsePage(read('page')) };
  if (view === 'dora' || view === 'audit') return { kind: view, app, since: read('since') ?? '30d', before };
  demand(!view, () => `There is no view ${quoted(view)}: choose apps, services, attention, dora or audit.`);
  return {
    kind: 'overview',
    app,
    status: status ? checkStatus(status) : undefined,
    until: until && parseTime(until),
    before: before && checkKnownId(before),
  };
}

export function pageUrl(query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `?${new URLSearchParams(given).toString()}` : './';
}
