// The audit trail as CSV, by RFC 4180.
import type { AuditEvent } from '../rollout/events.js';

const COLUMNS: Record<string, (event: AuditEvent) => string | undefined> = {
  at: ({ at }) => at,
  action: ({ action }) => action,
  by: ({ by }) => by,
  subject: ({ subject }) => subject,
  app: ({ app }) => app,
  status: ({ status }) => status,
  reason: ({ reason }) => reason,
  images: ({ images }) => images?.join(' '),
  rollout: ({ rollout }) => rollout,
  release: ({ release }) => release,
  service: ({ service }) => service,
  stage: ({ stage }) => stage,
  commit: ({ commit }) => commit,
  approvedBy: ({ approvedBy }) => approvedBy?.join(' '),
  sourceCommit: ({ source }) => source?.commit,
  sourceUrl: ({ source }) => source?.url,
  until: ({ until }) => until,
  finishedAt: ({ finishedAt }) => finishedAt,
};

/**
 * Where a spreadsheet could see a formula begin, full-width signs included. It may trim spaces, and it splits at
 * semicolons in some locales and at commas in others, without regard to quotes that do not open its own cell.
 */
const FORMULA_START = /(^|[,;])(?=[\s"]*[=+\-@＝＋－＠])/g;

/** An apostrophe makes a spreadsheet take what follows as text. */
export function csvCell(text: string): string {
  const inert = text.replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, ' ').replace(FORMULA_START, "$1'");
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

export const CSV_HEADER = Object.keys(COLUMNS).join(',');

export function csvRow(event: AuditEvent): string {
  return Object.values(COLUMNS)
    .map((read) => csvCell(read(event) ?? ''))
    .join(',');
}
