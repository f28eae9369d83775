// Services by stages.
import { groupBy } from '../../../domain/common/group-by.js';
import { type AppRow, otherVersionsOf } from '../../../domain/observer/rows.js';
import type { BoardEntry, BoardStage, ServiceBoard } from '../../../domain/release/board.js';
import { appLink, badge, type Columns, link, shortImage, shortImages, small, table, timestamp } from '../components.js';
import { type Content, html, type Html } from '../html.js';

const MAX_WAITING_SHOWN = 3;

export type AppRows = Map<string, AppRow>;

export const rowsByApp = (rows: AppRow[]): AppRows => new Map(rows.map((row) => [row.app, row]));

const releaseLink = ({ id, images }: BoardEntry): Html => link({ release: id }, shortImages(images));

function newerEntry(entry: BoardEntry): Html {
  const { status, approvals = 0, approvalsNeeded, waitingFor } = entry;
  const detail = status === 'awaiting-approval' ? `${approvals} of ${approvalsNeeded} approvals` : waitingFor;
  return html`<div class="entry">${releaseLink(entry)} ${badge(status)}${small(detail)}</div>`;
}

/** The ledger knows what passed, but a deploy, a rollback or a revert may have followed. The cluster tells. */
function appNotes({ apps, passed, latest }: BoardStage, rows: AppRows): Content {
  if (latest?.status === 'running') return undefined;
  return apps.map((app) => {
    const row = rows.get(app);
    if (!row) return undefined;
    const [other] = otherVersionsOf(row, passed?.images ?? []);
    return [
      other && html`<small class="warn toned">${appLink(app)} now has ${shortImage(other)}</small>`,
      row.health !== 'Healthy' && html`<small class="warn toned">${appLink(app)} is ${row.health}</small>`,
    ];
  });
}

function stageCell(stage: BoardStage | undefined, rows: AppRows): Content {
  if (!stage) return undefined;
  const { passed, latest, waiting } = stage;
  const more = waiting.length - MAX_WAITING_SHOWN;
  const current = passed
    ? [releaseLink(passed), small(passed.finishedAt && html`passed ${timestamp(passed.finishedAt)}`)]
    : html`<span class="muted">No release yet</span>`;
  return [
    html`<div class="entry">${current}${appNotes(stage, rows)}</div>`,
    latest && newerEntry(latest),
    waiting.slice(0, MAX_WAITING_SHOWN).map(newerEntry),
    more > 0 && small(`and ${more} more that wait`),
  ];
}

/** Those with a release that runs, waits or has failed come first. */
export function activeFirst(services: ServiceBoard[]): ServiceBoard[] {
  const isActive = ({ stages }: ServiceBoard): boolean =>
    stages.some(({ latest, waiting }) => latest !== undefined || waiting.length > 0);
  return [...services.filter(isActive), ...services.filter((service) => !isActive(service))];
}

/** One table for each list of stages. */
export function serviceBoard(services: ServiceBoard[], rows: AppRows): Html[] {
  const byName = services.toSorted((one, other) => (one.service < other.service ? -1 : 1));
  const groups = groupBy(byName, ({ stages }) => stages.map(({ name }) => name).join(' '));
  return [...groups].map(([names, members]) => {
    const stageColumns: Columns<ServiceBoard> = names
      .split(' ')
      .map((name, index) => [name, ({ stages }) => stageCell(stages[index], rows)]);
    const board = table(members, ({ service }) => `service ${service}`, [
      ['Service', ({ service }) => link({ service }, html`<strong>${service}</strong>`)],
      ...stageColumns,
    ]);
    return html`<div class="board" data-key="${names}">${board}</div>`;
  });
}
