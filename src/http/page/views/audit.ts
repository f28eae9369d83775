// Who did what.
import type { AuditEntry } from '../../../domain/audit/entries.js';
import { isAppPattern } from '../../../domain/common/app-id.js';
import { SECOND } from '../../../domain/common/duration.js';
import type { ReportAddress } from '../address.js';
import { appLink, badge, link, remark, section, shortImages, small, table, timestamp } from '../components.js';
import { type Content, html } from '../html.js';
import { periodHeading } from '../parts/period-heading.js';
import type { View, Visit } from '../types.js';

const PAGE_SIZE = 50;

function actionCell({ action, status, rollout, release }: AuditEntry): Content {
  const name = html`<strong>${action}</strong>`;
  const target = rollout ? { rollout } : release && { release };
  // An entry does not say whether its rollout was verified, so none is green.
  const outcome = status === 'deployed' ? badge('plain', status) : status && badge(status);
  return [target ? link(target, name) : name, ' ', outcome];
}

function appCell({ app, stage }: AuditEntry): Content {
  if (app === undefined) return html`<span class="muted">every app</span>`;
  return [isAppPattern(app) ? app : appLink(app), small(stage && `stage ${stage}`)];
}

function detailCell({ images = [], reason, approvedBy = [] }: AuditEntry): Content {
  return [shortImages(images), reason, approvedBy.length > 0 && small(`Approved by ${approvedBy.join(', ')}`)];
}

export async function auditView({ api, caller }: Visit, address: ReportAddress): Promise<View> {
  const { app, since, before } = address;
  const entries = await api.call(caller, 'audit', { app, since, before, limit: PAGE_SIZE });
  const last = entries.at(-1);
  // A page may be cut short by its size, so only asking shows whether more follow.
  const hasMore = last && (await api.call(caller, 'audit', { app, since, before: last.cursor, limit: 1 })).length > 0;
  const trail = last && [
    table(entries, ({ cursor }) => `entry ${cursor}`, [
      ['When', ({ at }) => timestamp(at, 'local')],
      ['Action', actionCell],
      ['App', appCell],
      ['By', ({ by }) => by],
      ['What and why', detailCell],
    ]),
    hasMore && remark(link({ view: 'audit', app, since, before: last.cursor }, 'Older')),
  ];
  const main = [
    periodHeading('Audit trail', address),
    section('trail', 'Newest first', trail ?? remark('Nothing was done in this period.')),
  ];
  return { title: 'Audit trail', main, refreshMs: 15 * SECOND };
}
